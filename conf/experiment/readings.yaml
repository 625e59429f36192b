# @package _global_
defaults:
  - paper
  - _self_

study:
  title: What the paper leaves open
  about: >-
    Every reading of the game, crossed with map schedules and noise levels, and ranked by the largest distance
    from the paper's three figures. The best of so many is partly luck: confirm it with another seed.
  rank: true

repetitions: 50

hydra:
  sweeper:
    params:
      map.sigma_start: 2,4
      map.sigma_end: 0.1,0.3,0.5,1
      stimuli.noise: 0.1,0.2
      stimuli.clip: true,false
      game.likelihood: node,pooled
      game.ties: random,oldest
      game.unknown: node,lexicon
      game.credit: bmu,source
