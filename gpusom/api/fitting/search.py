"""Ask Optuna for the values of the next trials. No other file imports it."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpusom.api.fitting.space import Choice, Interval, Space, Values
from gpusom.api.fitting.strategy import SAMPLERS
from gpusom.errors import GpusomError, describe

NEEDS_OPTUNA = "fitting needs Optuna 5: in the clone, pip install -e '.[fit]'"
try:
    import optuna
except ImportError:
    raise GpusomError(NEEDS_OPTUNA) from None
if int(optuna.__version__.partition(".")[0]) < 5:
    raise GpusomError(f"{NEEDS_OPTUNA}, in place of {optuna.__version__}")

# TPE's time for a trial grows with the trials that it is shown. So it sees the best, and an even sample of the rest.
BEST_SHOWN = 25
OTHERS_SHOWN = 125


class Search:
    """Its proposals depend only on the seed, and on the losses that it has been told. The lowest loss is the best."""

    def __init__(self, space: Space, sampler: str, seed: int, options: Mapping[str, Any] | None = None) -> None:
        self._space = space
        self._distributions = {key: _distribution(allowed) for key, allowed in space.items()}
        self._sampler = sampler
        self._options = dict(options or {})
        self._seeds = np.random.default_rng(seed)
        self._asked: list[optuna.Trial] = []
        self._told: list[optuna.trial.FrozenTrial] = []
        self._study = self._new_study()

    def ask(self, count: int) -> list[Values]:
        """Asking for fewer gives the first of the same."""
        if self._sampler == "tpe" and len(self._told) > BEST_SHOWN + OTHERS_SHOWN:
            self._study = self._new_study()
            self._study.add_trials(_abridged(self._told))
        with _optuna_at_work():
            self._asked = [self._study.ask(self._distributions) for _ in range(count)]
        return [{key: self._space[key].tidy(value) for key, value in trial.params.items()} for trial in self._asked]

    def tell(self, losses: Sequence[float]) -> None:
        """NaN counts as the worst. Optuna would pass over a failed trial, and so try the like of it again and again."""
        with _optuna_at_work():
            for trial, loss in zip(self._asked, losses, strict=True):
                self._told.append(self._study.tell(trial, math.inf if math.isnan(loss) else loss))

    def _new_study(self) -> optuna.Study:
        seed = int(self._seeds.integers(2**31))
        with _optuna_at_work():
            sampler = getattr(optuna.samplers, SAMPLERS[self._sampler])(**self._options | {"seed": seed})
            return optuna.create_study(sampler=sampler, direction="minimize")


def _abridged(trials: Sequence[optuna.trial.FrozenTrial]) -> list[optuna.trial.FrozenTrial]:
    """In their own order, since TPE gives older trials less weight."""
    ranked = np.argsort([trial.values[0] for trial in trials], kind="stable")
    others = np.linspace(BEST_SHOWN, len(trials) - 1, OTHERS_SHOWN).astype(int)
    return [trials[number] for number in sorted([*ranked[:BEST_SHOWN], *ranked[others]])]


def _distribution(allowed: Interval | Choice) -> optuna.distributions.BaseDistribution:
    with _optuna_at_work():
        if isinstance(allowed, Choice):
            return optuna.distributions.CategoricalDistribution(allowed.values)
        if allowed.whole:
            step = int(allowed.step or 1)
            return optuna.distributions.IntDistribution(int(allowed.low), int(allowed.high), allowed.log, step)
        return optuna.distributions.FloatDistribution(allowed.low, allowed.high, allowed.log, allowed.step)


@contextmanager
def _optuna_at_work() -> Iterator[None]:
    """Without its log of every study and trial. What it refuses is the user's options, or a package that it lacks."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The distribution is specified by")  # its top is not on a step
            yield
    except (TypeError, ValueError, ImportError) as error:
        raise GpusomError(f"Optuna cannot search this way: {describe(error)}") from error
    finally:
        optuna.logging.set_verbosity(verbosity)
