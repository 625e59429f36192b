# @package _global_
study:
  title: Colour and size
  about: >-
    Each agent has a map for colour and another for size, and half of the games are about each.
    In the control, colours are uniform, as sizes are.
  show: [first_domain_coherence, other_domains_coherence]

repetitions: 100
games: 20000
stimuli: {domains: [size]}
measures: {curves: [first_domain_coherence, other_domains_coherence]}

hydra:
  sweeper:
    params:
      stimuli: corners,uniform
      game.rule: likelihood,inhibition
