# @package _global_
study:
  title: Two tipping points of the minimal game
  about: >-
    The share of runs that reach consensus. A population split between two words needs β above 1/3,
    and a committed minority wins above 9.79%.
  show: [consensus]

repetitions: 20
stimuli: {topics: 1}
map: {rows: 1, cols: 1, steps: 0}
game: {rule: minimal, stop_at_consensus: true}
measures: {final: [consensus, consensus_game]}

cases:
  beta:
    population: {size: 2000, languages: 2}
    games: 2000000
    game: {beta: [0.3, 0.32, 0.33, 0.34, 0.35, 0.36, 0.38]}
  minority:
    population: {size: 5000, languages: 1, committed: [0.09, 0.095, 0.097, 0.098, 0.1, 0.105]}
    games: 2500000
