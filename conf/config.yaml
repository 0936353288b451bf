# Settings and their defaults come from the Python classes. `python -m mmreg --help` lists them.
defaults:
  - schema
  - _self_
  - model: lda
  - regularizer: []
  - preset: null
  - data: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  job:
    name: mmreg
  # Microseconds keep apart the runs that start together.
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}
  # A run writes its own config.yaml.
  output_subdir: null
  callbacks:
    ledger:
      _target_: mmreg.app.studies.comparison.MultirunComparison
  help:
    template: $CONFIG
