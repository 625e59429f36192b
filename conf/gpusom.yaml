# The settings and their defaults come from gpusom/settings/experiment.py.
defaults:
  - settings
  - _self_
  - stimuli: corners
  - map: som
  - game: naming
  - experiment: null
  - override hydra/help: gpusom
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  mode: MULTIRUN  # a single experiment is a sweep of one point
  output_subdir: null
