# @package _global_
defaults:
  - override /game: category

study:
  title: A few words for many distinctions
  about: >-
    Linguistic categories rise with the perceptual ones, and then settle far below them. In the control, agents play
    as often as in the short case, and so perceive as finely, but are too many for any word to have spread.
  show: [cs, perceptual_categories, linguistic_categories]

repetitions: 100
measures: {times: 60, spacing: log, curves: [perceptual_categories, linguistic_categories]}

cases:
  long: {population: {size: 50}, games: 500000}
  short: {population: {size: 50}, games: 50000}
  control: {population: {size: 1000}, games: 1000000, repetitions: 5}
