# @package _global_
study:
  title: Does the colour space matter?
  about: The paper uses RGB, and remarks that any other colour space should be equally good.
  show: [cs]

repetitions: 500

hydra:
  sweeper:
    params:
      stimuli: corners,uniform
      stimuli.space: rgb,lab,oklab,hsv
