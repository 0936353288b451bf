# @package _global_
# +experiment=table2: SLDA's MSE without and with the word regularizer, at its default variance of 0.5.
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
      regularizer: "[],[word]"
