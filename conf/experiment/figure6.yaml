# @package _global_
# +experiment=figure6: entropy and perplexity with no doc regularizer, and at variances 0.5 and 0.2.
defaults:
  - override /model: lda

evaluation:
  folds: 1
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.n_components: 5,10,20,50
      regularizer: "[],[loose_doc],[doc]"
