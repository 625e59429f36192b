"""Two speakers name the points of [0, 1] with the same three words and different boundaries. A third listens."""

import numpy as np
import torch

from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import Purpose, uniform
from gpusom.minds.minds import Minds
from gpusom.runs import Runs

BOUNDARIES = np.array([[1 / 3, 2 / 3], [0.5, 0.85]])
PROBES = 1000


def interval(runs: Runs, engine: Engine) -> dict[str, torch.Tensor]:
    """The listener hears `map.steps` examples, once each, and is then tested on an even grid."""
    found = {name: torch.empty(len(runs), dtype=torch.float64) for name in ("naming_accuracy", "speaker_accuracy")}
    probe, who = np.tile((np.arange(PROBES) + 0.5) / PROBES, 2), np.arange(2).repeat(PROBES)
    for number, point in enumerate(runs.points):
        own = runs[runs.point == number]
        options = point.map.to_dict() | {"device": engine.device, "engine": engine.name, "seed": point.seed}
        minds = Minds(
            1, maps=len(own), channels=point.channels.to_dict() | {"agent_width": point.agent_width}, **options
        )
        minds.start(own.keys(Purpose.START))
        minds.words.add([0, 1, 2])
        minds.agents.add([0, 1])
        x, dice = (
            uniform(own.keys(purpose), max(1, point.map.steps)).numpy() for purpose in (Purpose.TRAINING, Purpose.GAMES)
        )
        speaker = (dice < 0.5).astype(int)
        minds.learn(x[..., None], _word(x, speaker), speaker)
        hits = minds.name_for(probe, who) == _word(probe, who), minds.who_said(_word(probe, who), probe) == who
        for values, hit in zip(found.values(), hits, strict=True):
            values[runs.point == number] = torch.from_numpy(hit.mean(1))
    return found


def _word(x: np.ndarray, speaker: np.ndarray) -> np.ndarray:
    return (x[..., None] > BOUNDARIES[speaker]).sum(-1)
