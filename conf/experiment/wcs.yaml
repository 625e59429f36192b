# @package _global_
defaults:
  - override /stimuli: wcs

study:
  title: Agents take the World Color Survey
  about: >-
    110 populations of 25 agents under each rule play about the 330 chips, and then name them. Distance is gNID to
    the nearest human language, and shortfall the bits of accuracy below the bound. The controls are the same
    systems with their hues rotated, and k-means with as many terms.
    The data are the WCS Data Archives, by Richard Cook, Paul Kay and Terry Regier.
  show: [wcs_terms, wcs_distance, wcs_rotated_distance, wcs_kmeans_distance, wcs_shortfall, wcs_rotated_shortfall]
  figures: [modes, plane]

repetitions: 110
games: 100000
population: {size: 25}
measures: {final: [all, wcs]}

hydra:
  sweeper:
    params:
      game.rule: likelihood,posterior,association,inhibition,minimal
