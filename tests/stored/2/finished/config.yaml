format: 2
task: game
seed: 0
repetitions: 2
first_repetition: 0
games: 400
device: cpu
engine: auto
out: finished
memory: null
checkpoint_seconds: 30.0
shards: null
save_state: true
population:
  size: 3
  network: complete
  degree: null
  rewiring: 0.1
  communities: 2
  mixing: 0.01
  edges: null
  maps: private
  turnover: 0
  generations: 1
  bottleneck: 300
  communication: all
  languages: 0
  committed: 0.0
  lexicon: null
  wcs_language: null
  contact: 0
  laymen: 0.0
  lay_side: 3
stimuli:
  kind: table
  noise: 0.2
  clip: true
  path: array-baa5cb8d757e57ee
  topics: 20
  holdout: 0.2
  space: auto
  colour_blind: 0.0
  deficiency: deuteranopia
  split: none
  columns: []
  label: null
  frequency: null
  scale: standard
  missing: refuse
  domains: []
map:
  kind: som
  rows: 4
  cols: 3
  topology: hex
  torus: false
  start: random
  training: online
  order: random
  epochs: 20
  neighbourhood: gaussian
  steps: 200
  sigma_start: 4.0
  sigma_end: 1.0
  sigma_decay: linear
  rate_start: 0.5
  rate_end: 0.01
  rate_decay: geometric
  basis: 4
  basis_width: 0.6
  penalty: 0.1
game:
  kind: naming
  rule: likelihood
  likelihood: node
  ties: random
  unknown: node
  credit: bmu
  success: auto
  radius: 0.0
  first_score: 5
  top_score: 10
  gain: 1
  loss: 2
  inhibition: 2
  beta: 1.0
  distractors: 0
  perception_noise: 0.0
  transmission_noise: 0.0
  min_distance: null
  memory: null
  objects: 40
  words: 40
  topic_choice: random
  stop_at_consensus: false
  own: {}
channels:
  context: 1.0
  expression: 0.3
  identity: 0.3
  word_width: 32
  agent_width: null
  autonomy: 0.5
  rate: 0.2
  sigma: 0.7
  tailor: false
  allow: true
lesson:
  learner: som
  terms: 5
  examples: 10
  errors: 0.0
measures:
  times: 4
  spacing: linear
  window: 100
  curves: []
  final: [all]
  per_run: true
  wcs_languages: all
  wcs_target: null
sweep:
  game.radius: [0.0, 1.0]
points: {}
study:
  title: ''
  about: ''
  show: [cs]
  published: []
  figures: []
  rank: false
record:
  engine: numba
  device: cpu
  command: ''
  data: [3f109961e5be8e7b]
  shaping: []
  inputs:
    array-baa5cb8d757e57ee:
      path: array-baa5cb8d757e57ee
      digests: [3f109961e5be8e7b-76a6d7cb524174d5]
  stages: [{points: [1], repetitions: [2], shaping: []}]
  revision: 2
  versions:
    gpusom: 0.1.0
    torch: 2.13.0+cpu
    numba: 0.68.1
    numpy: 2.4.6
