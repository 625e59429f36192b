# @package _global_
study:
  title: Two speakers, one interval
  about: >-
    One speaker's three words part at 1/3 and 2/3, the other's at 0.5 and 0.85. A listener hears 10,000 examples.
    Without identity, the control, no listener can predict more than 82.5% of their words.
  show: [naming_accuracy, speaker_accuracy]

task: interval
repetitions: 100
population: {size: 2}
channels: {word_width: 4}

hydra:
  sweeper:
    params:
      channels.identity: 0,0.03,0.1,0.3,1
