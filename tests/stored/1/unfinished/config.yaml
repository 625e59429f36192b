format: 1
task: game
seed: 0
repetitions: 2
first_repetition: 0
games: 400
device: cpu
engine: auto
out: unfinished
memory: null
checkpoint_seconds: 0.0
shards: null
save_state: false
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
  languages: 0
  committed: 0.0
  lexicon: null
  wcs_language: null
  contact: 0
  laymen: 0.0
  lay_side: 3
stimuli:
  kind: corners
  noise: 0.2
  clip: true
  path: null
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
  rule: likelihood
  likelihood: node
  ties: random
  unknown: node
  credit: bmu
  success: auto
  radius: 1.0
  first_score: 5
  top_score: 10
  gain: 1
  loss: 2
  inhibition: 2
  beta: 1.0
  distractors: 0
  perception_noise: 0.0
  transmission_noise: 0.0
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
  curves: []
  final: [all]
sweep:
  seed: [0, 1, 2]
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
  data: []
  versions:
    gpusom: 0.1.0
    torch: 2.13.0+cpu
    numba: 0.68.1
    numpy: 2.4.6
