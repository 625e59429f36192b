# @package _global_
study:
  title: Do frequent words take over?
  about: The paper predicts that under a posterior rule the most frequent words are preferred, whatever the colour.
  show: [top_word_share, cs, decoding_accuracy]
  figures: [shares]

repetitions: 200
games: 50000
measures: {spacing: log}

hydra:
  sweeper:
    params:
      stimuli: uniform,corners
      game.rule: posterior,likelihood
