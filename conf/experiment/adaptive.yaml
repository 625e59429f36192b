# @package _global_
defaults:
  - override /game: adaptive
  - override /stimuli: uniform

study:
  title: Colour categories that grow
  about: >-
    16 agents point at one of four colours. In the control a newcomer replaces the oldest agent after every 25 games,
    so that an agent has some 50 games in which to learn categories, and words die with their speakers.
  show: [cs, discriminative_success, perceptual_categories]

repetitions: 60
population: {size: 16}
measures: {times: 50, curves: [discriminative_success, perceptual_categories]}

cases:
  lasting agents: {}
  control: {population: {turnover: 25}}
