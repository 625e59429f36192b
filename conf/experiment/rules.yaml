# @package _global_
study:
  title: Five rules against population size
  about: Each population plays 4,000 games per agent.
  show: [cs, decoding_accuracy]

repetitions: 6
games: ${product:4000,${population.size}}

hydra:
  sweeper:
    params:
      game.rule: likelihood,posterior,association,inhibition,minimal
      population.size: 2,10,30,100,1000
