# @package _global_
# +experiment=table3: a linear model on words and 50 topics, without and with the word regularizer.
# Add model.topic_weight=0 for words alone.
defaults:
  - override /model: words_and_topics

model:
  n_components: 50
evaluation:
  folds: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      regularizer: "[],[word]"
