# @package _global_
defaults:
  - override /stimuli: wcs

study:
  title: Learning, communication or both
  about: >-
    110 populations of 25 agents play about the survey's 330 chips, and then name them. With communication alone, one
    generation plays all the games. With both, ten generations share them, and each newcomer first hears 300 examples
    from the last. With learning alone, only the founders learn from their games. The control is those founders.
    The measures are those of experiment=wcs. The data are the WCS Data Archives, by Richard Cook, Paul Kay and
    Terry Regier.
  show:
    - wcs_agreement
    - wcs_terms
    - wcs_distance
    - wcs_private_distance
    - wcs_soft_distance
    - wcs_human_range
    - wcs_soft_human_range
  figures: [plane]

repetitions: 110
games: 100000
population: {size: 25, bottleneck: 300}
measures: {window: 1000, final: [all, wcs]}

cases:
  founders: {games: 10000}
  learning: {population: {generations: 10, communication: founders}}
  communication: {population: {generations: 1}}
  both: {population: {generations: 10}}
