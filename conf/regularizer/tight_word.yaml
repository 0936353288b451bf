# @package regularizer.word
# regularizer=tight_word: the tighter of the paper's two variances.
defaults:
  - word@_here_

variance: 0.2
