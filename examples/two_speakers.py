"""Teach an agent two speakers' colour words, and ask it the six questions."""

import numpy as np

import gpusom

# A context is a place on the line from green (0) to blue (1).
# Both have three words for it, but Bo's "teal" is what Ann calls blue.
rng = np.random.default_rng(0)
hue = rng.random(4000)
speaker = rng.choice(["Ann", "Bo"], 4000)
anns = np.select([hue < 0.2, hue < 0.45], ["green", "teal"], "blue")
bos = np.select([hue < 0.5, hue < 0.8], ["green", "teal"], "blue")
word = np.where(speaker == "Ann", anns, bos)

agent = gpusom.Minds(features=1).learn(hue, word, speaker)

# Answers are arrays [map, query]. There is one map here.
print("1. A word for 0.1:", agent.name(0.1)[0, 0])
print("2. Of 0.05, 0.4 and 0.95, 'teal' is number", agent.point_at("teal", [0.05, 0.4, 0.95])[0])
print("3. For 0.65, Ann and Bo would say", *agent.name_for(0.65, ["Ann", "Bo"])[0])
for name in ("Ann", "Bo"):
    print(f"4. Of 0.3 and 0.7, 'teal' from {name} is number", agent.point_as_meant_by("teal", name, [0.3, 0.7])[0])
verdict = agent.judge(["green", "blue"], 0.1)
print("5. Would I call 0.1 green, or blue?", *verdict.would_say[0], "Acceptance:", *verdict.acceptance[0].round(1))
print("6. 'blue' for 0.65 probably came from", agent.who_said("blue", 0.65)[0, 0])

# With nothing to look at together, two agents can still compare their words.
anns_pupil = gpusom.Minds(features=1).learn(hue, anns)
nouns = {"grass": [0.1], "lagoon": [0.65], "sky": [0.95]}
ours = agent.goes_with("teal", nouns)
theirs = anns_pupil.goes_with("blue", nouns)
print("Our 'teal' and their 'blue' share this much of their nouns:", gpusom.overlap(ours, theirs)[0])
