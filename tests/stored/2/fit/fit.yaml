format: 2
fit:
  space:
    game.transmission_noise:
      low: 0.0
      high: 0.5
      log: false
      step: null
      whole: false
  measure: cs
  target: null
  round_size: 2
  direction: maximize
  sampler: random
  seed: 0
  options: {}
  settings:
    repetitions: 2
    games: 400
    population.size: 3
    stimuli.topics: 20
    map.rows: 4
    map.cols: 3
    map.steps: 200
    measures.times: 4
revision: 2
inputs: {}
