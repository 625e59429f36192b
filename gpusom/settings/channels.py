"""Maps over what is seen, what is said and who says it."""

from dataclasses import dataclass

from gpusom.errors import GpusomError
from gpusom.settings.fields import Group, setting
from gpusom.settings.tags import RUN


@dataclass(frozen=True, slots=True)
class Channels(Group):
    prefix = "channels."
    context: float = setting(1.0, "Learning rule: the weight of what is seen.", 1e-6, 1000, affects=RUN)
    expression: float = setting(0.3, "The weight of the word.", 0, 1000, affects=RUN)
    identity: float = setting(0.3, "The weight of who says it.", 0, 1000, affects=RUN)
    # The two widths size arrays that the learning rule declares, and split its batches by that.
    word_width: int = setting(32, "The length of a word's code: a power of two.", 2, 1024, affects=RUN)
    agent_width: int | None = setting(
        None, "Of an agent's. The default fits the population, up to 128.", 2, 1024, int, affects=RUN
    )
    autonomy: float = setting(
        0.5, "1: words never shape a map. 0.5: they do, in full. 0: all maps are given.", 0, 1, affects=RUN
    )
    rate: float = setting(0.2, "The learning rate during games.", 0, 1, affects=RUN)
    sigma: float = setting(0.7, "The neighbourhood's σ during games.", 1e-6, 10_000, affects=RUN)
    tailor: bool = setting(False, "The speaker picks the word that the hearer would use.", affects=RUN)
    allow: bool = setting(True, "The hearer allows for who is speaking.", affects=RUN)

    def check(self) -> None:
        for name, width in (("word_width", self.word_width), ("agent_width", self.agent_width or 2)):
            if width.bit_count() != 1:
                raise GpusomError(f"channels.{name} must be a power of two, not {width}")
