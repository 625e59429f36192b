"""What happened on a virtual GPU."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Fault(AssertionError):
    """Something that a real GPU would let pass in silence, or would crash on only now and then."""


class Launch(NamedTuple):
    kernel: str
    instructions: int  # issued, by all warps
    longest_warp: int  # the most that one warp issued
    programs: int
    requests: int  # loads and stores of global memory, by a warp each
    sectors: int  # of 32 bytes, that those touched. A warp of neighbouring float32s touches 4.


class Compilation(NamedTuple):
    kernel: str
    shared_bytes: int
    seconds: float  # of CPU time; next to none if Triton had it on disk


@dataclass
class Record:
    launches: list[Launch] = field(default_factory=list)
    compilations: list[Compilation] = field(default_factory=list)
    syncs: Counter = field(default_factory=Counter)  # waits of the host for the device, by the line that causes them
    faults: list[str] = field(default_factory=list)

    def fail(self, message):
        self.faults.append(message)
        raise Fault(message)

    def __str__(self):
        lines = [f"{len(self.faults)} faults, {len(self.launches):,} launches, {self.syncs.total():,} host syncs"]
        for kernel in dict.fromkeys(compilation.kernel for compilation in self.compilations):
            seconds = [f"{each.seconds:.1f} s" for each in self.compilations if each.kernel == kernel]
            instructions = sum(launch.instructions for launch in self.launches if launch.kernel == kernel)
            lines.append(f"{kernel}: {instructions:,} warp instructions; compiled in {', '.join(seconds)}")
        return "\n".join(lines)
