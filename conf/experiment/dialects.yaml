# @package _global_
study:
  title: Dialects
  about: Four communities of 25 agents under the inhibition rule, as more of their games cross a border.
  show: [agreement_between, agreement_within]
  figures: [network]

repetitions: 100
games: 200000
population: {size: 100, network: communities, communities: 4}
game: {rule: inhibition}

hydra:
  sweeper:
    params:
      population.mixing: 0.01,0.03,0.1,0.15,0.2,0.25,0.3,0.5
