# @package _global_
study:
  title: Larger populations
  about: >-
    The paper's rule from 2 to 1,000 agents, with 2,000 games per agent. Large populations do not converge
    while each agent settles ties between words by a draw of its own.

repetitions: 10
games: ${product:2000,${population.size}}
measures:
  spacing: log

hydra:
  sweeper:
    params:
      population.size: 2,4,10,30,100,300,1000
