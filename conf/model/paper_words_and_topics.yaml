# @package _global_
# model=paper_words_and_topics: the paper's SVR on words and LDA's topics, with its likely priors.
defaults:
  - words_and_topics@model

model:
  alpha: 1.0
  gamma: 1.0
  learner: svr
  C: 0.05
tokenizer:
  count_once: false
  bind_negations: false
