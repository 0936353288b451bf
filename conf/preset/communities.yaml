# @package _global_
# preset=communities: the groups of a network, and who lies between them.
defaults:
  - override /model: sparse_mmsb
  - override /regularizer: [neighbors]

model:
  n_components: auto
evaluation:
  folds: 0
