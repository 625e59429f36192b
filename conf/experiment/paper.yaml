# @package _global_
study:
  title: The colour naming game
  about: >-
    The experiment of Lindh-Knuutila, Raitio and Honkela, under the reading closest to their text.
    It ends well above their figure for 4 agents. They give the one for 10 agents as "approximately 0.8".
  published:
    - {population.size: 2, cs: 0.95}
    - {population.size: 4, cs: 0.86}
    - {population.size: 10, cs: 0.8}

repetitions: 10
games: 10000

hydra:
  sweeper:
    params:
      population.size: 2,4,10
