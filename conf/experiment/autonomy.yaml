# @package _global_
study:
  title: From given maps to autonomous ones
  about: >-
    At 0 all agents have one given map, at 0.5 words and speakers shape each map, and at 1, the control, they do not.
    Allowing for the speaker lowers CS where all speak alike, so compare the maps by coherence.
  show: [cs, coherence, active_vocabulary, decoding_accuracy, map_likeness]

repetitions: 100
games: 20000
stimuli: {kind: uniform}
game: {rule: learning}
measures: {final: [all, map_likeness]}

hydra:
  sweeper:
    params:
      channels.autonomy: 0,0.25,0.5,0.625,0.75,0.875,1
      channels.allow: false,true
