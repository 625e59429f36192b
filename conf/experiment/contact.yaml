# @package _global_
study:
  title: Two communities meet
  about: >-
    Two communities of four play apart for 10,000 games. Then half of all games cross the border, or, in the
    control, none. With identity, hearers allow for who is speaking.
  show: [cs, agreement_between]

repetitions: 100
games: 16000
population: {size: 8, network: communities, contact: 10000}
game: {rule: learning}
measures: {times: 160}

hydra:
  sweeper:
    params:
      population.mixing: 0.5,0
      channels.identity: 0,0.3
