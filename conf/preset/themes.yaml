# @package _global_
# preset=themes: what a file of texts is about, and how much of each.
defaults:
  - override /regularizer: [neighbors]

model:
  n_components: auto
  # Every core, but one exact chain, so that the themes don't depend on the machine.
  n_jobs: -1
  partitions: 1
regularizer:
  neighbors:
    encoder: auto
evaluation:
  folds: 0
