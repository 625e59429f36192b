# @package _global_
study:
  title: SOM against GTM
  about: The paper proposes the generative topographic map as an alternative concept space. Both have 96 nodes.
  show: [cs]

repetitions: 100

hydra:
  sweeper:
    params:
      stimuli: corners,uniform
      map: som,gtm
      population.size: 2,4,10
