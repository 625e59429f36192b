# @package _global_
defaults:
  - override /stimuli: wcs

study:
  title: Agents fitted to half of the World Color Survey
  about: >-
    A fit, not a prediction: the settings of two rules were searched for on the survey's 55 odd-numbered languages.
    Here 220 populations of 25 agents, on a seed that the search did not use, are judged by the 55 even-numbered ones
    alone. The unfitted case is the paper's rule as in experiment=wcs, whose measures and controls these are. The
    control called people is the odd-numbered languages, judged in the same way. The data are the WCS Data Archives, by
    Richard Cook, Paul Kay and Terry Regier.
  show:
    - wcs_distance
    - wcs_people_distance
    - wcs_private_distance
    - wcs_soft_distance
    - wcs_human_range
    - wcs_people_human_range
    - wcs_soft_human_range
  figures: [modes, plane]

seed: 1
repetitions: 220
population: {size: 25}
measures:
  wcs_languages: even
  final: [all, wcs, wcs_people_distance, wcs_people_shortfall, wcs_people_human_range]

# examples/fit_human.py finds these values.
cases:
  association:
    games: 23055
    game: {rule: association, radius: 0, distractors: 2, first_score: 9, top_score: 36, loss: 2}
    map: {rows: 10, cols: 3, start: pca, steps: 224, sigma_start: 1.08623, sigma_end: 0.798015, rate_end: 0.0146063}
  memory:
    games: 7306
    game: {rule: memory, memory: 21}
    map: {rows: 6, cols: 4, steps: 120, sigma_start: 1.35112, sigma_end: 0.120306, rate_end: 0.0909775}
  unfitted:
    games: 100000
