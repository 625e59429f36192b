# @package _global_
study:
  title: Experts and laymen
  about: >-
    Five agents have 96 nodes, and five have 4, 9 or 25. In the control, a side of 12, all have 96.
  show: [cs, lay_vocabulary, expert_vocabulary]

repetitions: 100
games: 20000
stimuli: {kind: uniform}
population: {laymen: 0.5}
game: {rule: learning}
measures: {final: [all, lay_vocabulary, expert_vocabulary]}

hydra:
  sweeper:
    params:
      population.lay_side: 2,3,5,12
