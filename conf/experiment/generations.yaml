# @package _global_
study:
  title: Generations
  about: >-
    Twenty agents start with one language, and newcomers replace them, oldest first. The given share is how much
    of what is said at the end is still in the founders' words.
  show: [given_share, cs]
  figures: [shares, animation]

repetitions: 50
games: ${product:200,${population.turnover}}  # ten generations
population: {size: 20, languages: 1}

hydra:
  sweeper:
    params:
      game.rule: inhibition,likelihood
      population.turnover: 30,100,300,1000,3000
