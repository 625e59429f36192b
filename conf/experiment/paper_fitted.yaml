# @package _global_
defaults:
  - paper
  - _self_

study:
  title: The colour naming game, fitted
  about: >-
    A fit, not a replication: of the settings in experiment=readings, these came nearest to the paper's three figures.
    This runs them on a seed that the search did not use.

seed: 1
repetitions: 1000
map:
  sigma_end: 0.1
game:
  likelihood: pooled
  ties: oldest
  credit: source
