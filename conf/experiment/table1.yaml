# @package _global_
# +experiment=table1: the corpus's size and vocabulary, for which the fit doesn't matter.
defaults:
  - override /model: slda

model:
  n_sweeps: 1
evaluation:
  folds: 0
