# @package _global_
study:
  title: A committed quarter tips a convention
  about: >-
    5,000 agents say the commonest of the last words that they heard. All start with one word, but for a committed
    minority who say another. With a memory of 12, an infinite population tips above a share of 0.2419.
    In the control, agents remember only the last word.
  show: [minority_share, consensus]

repetitions: 10
games: 10000000  # 2,000 for each agent
population: {size: 5000, languages: 1}
stimuli: {topics: 1}
map: {rows: 1, cols: 1, steps: 0}
game: {rule: memory, stop_at_consensus: true}
measures: {window: 1000, final: [minority_share, consensus, consensus_game]}

hydra:
  sweeper:
    params:
      game.memory: 1,4,12
      population.committed: 0.05,0.1,0.15,0.2,0.235,0.24,0.245,0.25,0.3
