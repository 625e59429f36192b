"""Write one of each thing that gpusom stores into `tests/stored/N`, where N is the current format.

Run it once, for the first release of a format: `python tests/stored/make.py`. It never replaces a folder.
"""

import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

import numpy as np

import gpusom
from gpusom.io.files import FORMAT
from gpusom.simulation.simulation import CHUNK

DATA = np.random.default_rng(0).random((50, 3))
EXPERIMENT = gpusom.Experiment().replace(
    {
        "repetitions": 2,
        "games": 400,
        "device": "cpu",
        "population.size": 3,
        "stimuli.topics": 20,
        "map": {"rows": 4, "cols": 3, "steps": 200},
        "measures.times": 4,
    }
)


def make(folder):
    folder.mkdir()
    with chdir(folder), mock.patch("gpusom.reports.page.write_report"):  # the page is drawn from the tables
        simulations()
        maps()
        finished()
        unfinished()
        growing()
        fit("fit", trials=4)
    for drawn in [*folder.rglob("tensorboard"), *folder.rglob("figures")]:
        shutil.rmtree(drawn)
    for lock in list(folder.rglob(".lock")):
        lock.unlink()


def simulations():
    changes = {"simulation": {"measures.curves": ["coherence"]}, "learning": {"game.rule": "learning"}}
    for name, change in changes.items():
        gpusom.Simulation(EXPERIMENT.replace(change)).advance(150).save(f"{name}.safetensors")


def maps():
    options = {"maps": 2, "feature_weights": [1, 2, 3], "steps": 200, "sigma_end": [0.5, 1.0]}
    gpusom.SOM(4, 3, device="cpu", **options).fit(DATA).save("som.safetensors")
    gpusom.GTM(4, 3, device="cpu", epochs=3).fit(DATA).save("gtm.safetensors")
    minds().save("minds.safetensors")


def minds():
    words = ["dark" if row[0] < 0.5 else "light" for row in DATA]
    return gpusom.Minds(3, 4, 3, channels={"word_width": 4, "agent_width": 4}, device="cpu").learn(DATA, words)


def fit(out, trials):
    options = {"direction": "maximize", "sampler": "random", "round_size": 2, "finalists": 1}
    return gpusom.fit(EXPERIMENT, {"game.transmission_noise": (0.0, 0.5)}, "cs", trials=trials, out=out, **options)


def finished():
    """It has grown once."""
    experiment = EXPERIMENT.replace({"stimuli": DATA, "save_state": True, "measures.per_run": True})
    for radii in ([1], [0, 1]):
        gpusom.sweep(experiment, {"game.radius": radii}, out="finished")


def unfinished():
    """One batch is stored, one has a checkpoint, and one has not begun."""
    sweep_until(EXPERIMENT, {"seed": [0, 1, 2]}, "unfinished", lambda point: point.seed == 1)


def growing():
    """It has the tables of one point, and a checkpoint of the second."""
    gpusom.sweep(EXPERIMENT, {"seed": [1]}, out="growing")
    sweep_until(EXPERIMENT, {"seed": [0, 1]}, "growing", lambda point: point.seed == 0)


def sweep_until(experiment, grid, out, is_last):
    """Press Ctrl-C after 200 games of a point."""
    advance = gpusom.Simulation.advance

    def interrupted(simulation, games=None):
        if is_last(simulation.runs.points[0]) and simulation.played == 200:
            raise KeyboardInterrupt
        return advance(simulation, games)

    with (
        mock.patch.object(gpusom.Simulation, "advance", interrupted),
        mock.patch.dict(CHUNK, numba=1),
        mock.patch("gpusom.sweeps.sizing.batch_size", return_value=experiment.repetitions),
        mock.patch("gpusom.sweeps.worker.SAVING_SHARE", float("inf")),
        suppress(KeyboardInterrupt),
    ):
        gpusom.sweep(experiment.replace({"checkpoint_seconds": 0}), grid, out=out)


if __name__ == "__main__":
    make(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(str(FORMAT)))
