# @package _global_
defaults:
  - override /game: objects

study:
  title: Speakers who choose their topics
  about: >-
    40 agents agree on 40 words for 40 meanings. In the control, topics are drawn at random.
    The published values are read by eye from the plots of Schueller and Oudeyer.
  show: [consensus_game, peak_links, links, cs]
  published:
    - {case: control, consensus_game: 45000, peak_links: 106}
    - {case: memory of 1, consensus_game: 18500, peak_links: 54}
    - {case: memory of 2, consensus_game: 13000, peak_links: 40}
    - {case: memory of 10, consensus_game: 27500, peak_links: 40}

repetitions: 40
games: 100000
population: {size: 40}
measures: {curves: [links]}

cases:
  control: {game: {topic_choice: random}}
  memory of 1: {game: {topic_choice: laps, memory: 1}}
  memory of 2: {game: {topic_choice: laps, memory: 2}}
  memory of 10: {game: {topic_choice: laps, memory: 10}}
