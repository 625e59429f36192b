# @package _global_
study:
  title: Five rules under two criteria of success
  about: >-
    Each population plays 4,000 games per agent. Under best, the paper's criterion, the word must be the hearer's own
    choice. Under any, the hearer need only hold it nearby. Compare CS within a criterion, and coherence across them.
  show: [cs, coherence, decoding_accuracy]

repetitions: 6
games: ${product:4000,${population.size}}

hydra:
  sweeper:
    params:
      game.success: best,any
      population.size: 2,10,30,100,1000
      game.rule: likelihood,posterior,association,inhibition,minimal
