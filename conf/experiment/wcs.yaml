# @package _global_
defaults:
  - override /stimuli: wcs

study:
  title: Agents take the World Color Survey
  about: >-
    110 populations of 25 agents under each rule play about the 330 chips, and then name them. Distance is gNID to
    the nearest human language. A language is in the human range if its agreement, terms, complexity, shortfall and
    distance all lie within the middle 95% of the survey's. In the private control, speakers have as many random
    categories and no word in common. In the soft one, they share as many random prototypes, and agree as often.
    The data are the WCS Data Archives, by Richard Cook, Paul Kay and Terry Regier.
  show:
    - wcs_agreement
    - wcs_terms
    - wcs_distance
    - wcs_private_distance
    - wcs_soft_distance
    - wcs_human_range
    - wcs_soft_human_range
  figures: [modes, plane]

repetitions: 110
games: 100000
population: {size: 25}
measures: {final: [all, wcs]}

hydra:
  sweeper:
    params:
      game.rule: likelihood,posterior,association,inhibition,minimal
