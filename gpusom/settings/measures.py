"""What is measured, and when."""

from dataclasses import dataclass

from gpusom.settings.fields import Group, choice, setting
from gpusom.settings.tags import RUN, SHAPE


@dataclass(frozen=True, slots=True)
class Measures(Group):
    prefix = "measures."
    times: int = setting(100, "How many times a run is measured. The last is at its end.", 1, 100_000, affects=SHAPE)
    spacing: str = choice("How those times are spread over the games.", "linear", "log", affects=SHAPE)
    window: int = setting(100, "CS is the share of successes among the last so many games.", 1, 10**7, affects=SHAPE)
    curves: tuple[str, ...] = setting((), "What is measured at those times, beside CS.", affects=SHAPE)
    final: tuple[str, ...] = setting(("all",), "What is measured at the end, beside those.", affects=SHAPE)
    per_run: bool = setting(False, "Keep each run's curves too, as `result.run_curves`.", affects=RUN)
    wcs_languages: str = choice(
        "The survey's languages that wcs measures judge by, by their numbers.", "all", "odd", "even", affects=RUN
    )
    wcs_target: str | None = setting(
        None, "For wcs_target_distance: the number or name of a survey language.", kind=str, affects=RUN
    )
