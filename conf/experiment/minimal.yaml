# @package _global_
study:
  title: The minimal naming game
  about: One object and no maps. The published values here are those of an independent implementation.
  show: [consensus_game, peak_words, consensus]
  published:
    - {case: "10", consensus_game: 87.5, peak_words: 19.65}
    - {case: "100", consensus_game: 2492, peak_words: 401.1}
    - {case: "1000", consensus_game: 49570, peak_words: 10710}
    - {case: "10000", consensus_game: 1320000, peak_words: 332200}
    - {case: ring of 64, consensus_game: 91900, peak_words: 85.5}
    - {case: torus of 256, consensus_game: 83300, peak_words: 436.7}

stimuli: {topics: 1}
map: {rows: 1, cols: 1, steps: 0}
game: {rule: minimal, stop_at_consensus: true}
measures: {times: 20, spacing: log, final: [consensus, consensus_game, peak_words]}

cases:
  "10": {population: {size: 10}, repetitions: 200000, games: 1000}
  "100": {population: {size: 100}, repetitions: 20000, games: 20000}
  "1000": {population: {size: 1000}, repetitions: 1000, games: 200000}
  "10000": {population: {size: 10000}, repetitions: 50, games: 4000000}
  ring of 64: {population: {size: 64, network: ring}, repetitions: 1000, games: 1000000}
  torus of 256: {population: {size: 256, network: lattice}, repetitions: 1000, games: 1000000}
