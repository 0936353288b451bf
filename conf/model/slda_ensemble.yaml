# model=slda_ensemble: averaged predictions, and a stability score for each topic.
defaults:
  - slda

n_chains: 4
n_jobs: -1
