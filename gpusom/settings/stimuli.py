"""What agents see."""

from dataclasses import dataclass, replace

from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.settings.fields import Group, choice, setting
from gpusom.settings.registry import SOURCES, Source
from gpusom.settings.tags import MAPS, SHAPE

MOST_DOMAINS = 63  # a further domain's number goes into the top bits of its seed
GENERATED = tuple(name for name, source in SOURCES.items() if source.is_generated)
# A table's features are known only from its file, which must not be read to put runs in order.
PICKS_FEATURES = MAPS, SHAPE.when(lambda point: point.stimuli.source.is_tabular)
SETS_FEATURES = MAPS, SHAPE.through(lambda point: point.stimuli.source.features)
ADDS_A_VIEW = MAPS, SHAPE.through(lambda point: point.stimuli.colour_blind > 0)


@dataclass(frozen=True, slots=True)
class Stimuli(Group):
    prefix = "stimuli."
    kind: str = choice("What agents see. Set it as `stimuli=image`.", *SOURCES, affects=SETS_FEATURES)
    noise: float = setting(0.2, "Corners: each channel moves by up to this much either way.", 0, 100, affects=MAPS)
    clip: bool = setting(True, "Corners in RGB: keep noisy colours within 0 and 1.", affects=MAPS)
    path: str | None = setting(
        None, "A picture or a folder of them, a table, or the survey's folder.", kind=str, affects=PICKS_FEATURES
    )
    topics: int = setting(400, "Stimuli that a run's games are about, in each domain.", 1, 1_000_000, affects=SHAPE)
    holdout: float = setting(
        0.2, "Pictures and tables: the most that is kept from training, for topics.", 0, 0.9, affects=MAPS
    )
    space: str = choice(
        "The space that maps see colours in. auto is lab for wcs or L, a, b.",
        *("auto", "rgb", "lab", "oklab", "hsv"),
        affects=MAPS,
    )
    colour_blind: float = setting(
        0.0, "The share of colour-blind agents. They have the lowest numbers.", 0, 1, affects=ADDS_A_VIEW
    )
    deficiency: str = choice("Which cones they lack.", "deuteranopia", "protanopia", "tritanopia", affects=MAPS)
    split: str = choice(
        "Pictures: deal the folder's entries out to agents or communities.", "none", "agent", "community", affects=MAPS
    )
    columns: tuple[str, ...] = setting(
        (), "Tables: the features. The default is every numeric column but an index.", affects=PICKS_FEATURES
    )
    label: str | None = setting(
        None, "The column of categories. The default is one named label.", kind=str, affects=PICKS_FEATURES
    )
    frequency: str | None = setting(
        None, "The column of weights. The default is one named frequency.", kind=str, affects=PICKS_FEATURES
    )
    scale: str = choice(
        "Give features equal deviations or ranges, or keep their proportions.",
        *("standard", "range", "none"),
        affects=MAPS,
    )
    missing: str = choice("What to do about a row with a missing value.", "refuse", "drop", affects=MAPS)
    domains: tuple[str, ...] = setting(
        (), "Further things that agents have a map for: corners, uniform or size.", affects=SHAPE
    )

    def __post_init__(self) -> None:
        if getattr(self.kind, "ndim", 0):
            object.__setattr__(self, "path", held_data.hold(self.kind))
            object.__setattr__(self, "kind", "table")
        Group.__post_init__(self)

    @property
    def source(self) -> Source:
        return SOURCES[self.kind]

    @property
    def by_community(self) -> bool:
        """Whether what an agent sees depends on its community."""
        return self.split == "community"

    @property
    def colour_space(self) -> str:
        return self.space if self.space != "auto" else self.source.space or "rgb"

    @property
    def domain_count(self) -> int:
        return 1 + len(self.domains)

    @property
    def each_domain(self) -> list["Stimuli"]:
        """The settings of each domain on its own."""
        if not self.domains:
            return [self]
        first = replace(self, domains=(), colour_blind=self._blind_in(self.kind))
        others = [
            replace(first, kind=kind, colour_blind=self._blind_in(kind), space="auto", path=None, split="none")
            for kind in self.domains
        ]
        return [first, *others]

    def _blind_in(self, kind: str) -> float:
        return self.colour_blind if _has_colours(kind) else 0.0

    def check(self) -> None:
        if not self.source.is_generated and not self.path:
            raise GpusomError(f"stimuli={self.kind} needs stimuli.path")
        if not set(self.domains) <= set(GENERATED) or len(self.domains) > MOST_DOMAINS:
            raise GpusomError(f"stimuli.domains can list up to {MOST_DOMAINS} of {', '.join(GENERATED)}")
        if self.space != "auto" and not _has_colours(self.kind):
            raise GpusomError(f"stimuli.space needs colours, not stimuli={self.kind}")
        if self.colour_blind and not any(map(_has_colours, (self.kind, *self.domains))):
            raise GpusomError(f"stimuli.colour_blind needs colours, not stimuli={self.kind}")
        if self.split != "none" and not self.source.can_split:
            raise GpusomError("stimuli.split needs stimuli=image")


def _has_colours(kind: str) -> bool:
    return SOURCES[kind].space is not None
