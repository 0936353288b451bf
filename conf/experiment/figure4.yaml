# @package _global_
# +experiment=figure4: entropy and perplexity with no word regularizer, and at variances 0.5 and 0.2.
defaults:
  - override /model: lda

evaluation:
  folds: 1
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.n_components: 5,10,20,50
      regularizer: "[],[word],[tight_word]"
