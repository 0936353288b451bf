# @package _global_
# +experiment=table4: SLDA's MSE without and with the doc regularizer, at its default variance of 0.2.
defaults:
  - override /model: slda

model:
  n_components: 20
evaluation:
  folds: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      regularizer: "[],[doc]"
