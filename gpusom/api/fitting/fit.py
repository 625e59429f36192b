"""`gpusom.fit`, and what it gives."""

from collections.abc import Mapping
from typing import Any

from gpusom.api.fitting.fitter import Fit, Fitter
from gpusom.api.fitting.space import space_of
from gpusom.api.fitting.strategy import Strategy
from gpusom.api.fitting.trials import Loss
from gpusom.io.files import AnyPath
from gpusom.settings import Experiment
from gpusom.settings.plan import as_experiment


def fit(
    experiment: Experiment | Mapping[str, Any] | None,
    space: Mapping[str, Any],
    loss: str | Loss,
    *,
    trials: int = Strategy.trials,
    round_size: int = Strategy.round_size,
    direction: str = Strategy.direction,
    sampler: str = Strategy.sampler,
    seed: int = Strategy.seed,
    finalists: int = Strategy.finalists,
    out: AnyPath | None = None,
    progress: bool = False,
) -> Fit:
    """Search for the settings with the lowest loss, and confirm them on fresh runs. It needs the extra `fit`.

    `space` gives each setting an interval `(low, high)` or `(low, high, "log")`, a `range`, or a list of choices.
    `loss` is the name of a measure, or a function from a `Trial` to a number. `direction="maximize"` seeks the highest.
    The `trials` are played `round_size` at a time, as proposed by the `sampler` (tpe, cmaes, nsgaii or random) with
    this `seed`. The best `finalists` are played again on fresh runs. With `out`, the same call goes on after a kill,
    or with more trials.

        found = fit({"games": 2000}, {"game.radius": (0, 3)}, "coherence", direction="maximize", trials=50)
        print(found.best, found.loss)
    """
    base = as_experiment(experiment)
    if out is not None:
        base = base.replace({"out": base.specs()["out"].check("out", out)})
    strategy = Strategy(trials, round_size, direction, sampler, seed, finalists)
    return Fitter(base.replace, space_of(space), loss, strategy).run(progress)
