# @package _global_
# preset=codebook: from a codebook to each code's percentage, with an interval.
defaults:
  - override /regularizer: [labels, neighbors]

model:
  n_components: auto
  # Every core, but one exact chain, so that the topics don't depend on the machine.
  n_jobs: -1
  partitions: 1
regularizer:
  neighbors:
    encoder: auto
data:
  to_check: 100
evaluation:
  folds: 0
