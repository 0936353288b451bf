# @package regularizer.doc
# regularizer=loose_doc: the looser of the paper's two variances.
defaults:
  - doc@_here_

variance: 0.5
