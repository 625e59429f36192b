"""How a fit searches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from gpusom.settings.fields import Spec

SAMPLERS = {"tpe": "TPESampler", "cmaes": "CmaEsSampler", "nsgaii": "NSGAIISampler", "random": "RandomSampler"}


@dataclass(frozen=True)
class Strategy:
    trials: int = 200
    round_size: int = 25
    direction: str = "minimize"
    sampler: str = "tpe"
    seed: int = 0
    finalists: int = 5
    target: float | None = None  # for a measure: the loss is its mean's distance from this
    most_failures: float = 1.0  # their share of a round, above which the fit ends
    options: Mapping[str, Any] = field(default_factory=dict)  # of the sampler

    SPECS: ClassVar[dict[str, Spec]] = {
        "trials": Spec(int, trials, "", 1, 1_000_000),
        "round_size": Spec(int, round_size, "", 1, 10_000),
        "direction": Spec(str, direction, "", choices=("minimize", "maximize")),
        "sampler": Spec(str, sampler, "", choices=tuple(SAMPLERS)),
        "seed": Spec(int, seed, "", 0, 2**63 - 1),
        "finalists": Spec(int, finalists, "", 1, 10_000),
        "target": Spec(float, target, "", -1e18, 1e18),
        "most_failures": Spec(float, most_failures, "", 0, 1),
    }

    def __post_init__(self) -> None:
        for name, spec in self.SPECS.items():
            object.__setattr__(self, name, spec.check(name, getattr(self, name)))

    @property
    def sign(self) -> int:
        """What makes the best loss the lowest."""
        return 1 if self.direction == "minimize" else -1
