# @package _global_
study:
  title: Two communities meet
  about: >-
    Two communities of four play apart for 10,000 games. Then half of all games cross the border. Agents
    ignore who is speaking, or only learn it, or also allow for it as hearers. In the control they stay apart.
  show: [cs, agreement_between]

repetitions: 100
games: 16000
population: {size: 8, network: communities, contact: 10000, mixing: 0.5}
game: {rule: learning}
measures: {times: 160}

cases:
  ignore the speaker: {channels: {identity: 0}}
  learn the speaker: {channels: {allow: false}}
  allow for the speaker: {channels: {allow: true}}
  stay apart: {population: {mixing: 0}}
