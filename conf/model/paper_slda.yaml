# @package _global_
# model=paper_slda: SLDA as the paper probably ran it.
defaults:
  - slda@model

model:
  alpha: 1.0
  gamma: 1.0
  response_variance: 4.0
tokenizer:
  count_once: false
  bind_negations: false
