# @package _global_
study:
  title: Three learners of colour terms
  about: >-
    Five terms share the hue circle. Coverage is how far a term is extended to its own hues, and overextension
    how far to all others.
  show: [naming_accuracy, coverage, overextension]

task: learners
repetitions: 100
map: {steps: 3000}
channels: {word_width: 8, agent_width: 2}

hydra:
  sweeper:
    params:
      lesson.learner: tenenbaum,dowman,som
      lesson.examples: 1,2,3,5,10,20,50,100
