"""Random numbers as a pure function of (seed, purpose, repetition, agent, counter)."""

from enum import IntEnum
from functools import lru_cache
from typing import Any

import torch

from gpusom.kernels.compiler.primitives import shift_right, wrapped

GOLDEN = -0x61C8864680B583EB
MIX_1 = -0x40A7B892E31B1A47
MIX_2 = -0x6B2FB644ECCEEE15
UNDO_GOLDEN, UNDO_1, UNDO_2 = (wrapped(pow(factor, -1, 2**64)) for factor in (GOLDEN, MIX_1, MIX_2))


class Purpose(IntEnum):
    """Stored results depend on these numbers. Add to them; never renumber."""

    START = 1
    TRAINING = 2
    TOPICS = 3
    GAMES = 4
    HOLDOUT = 5
    PIXELS = 6
    NETWORK = 7
    POLL = 8
    ARRIVAL = 9
    EXAMPLES = 10


def mix(key: Any, counter: Any) -> Any:
    """SplitMix64: draw number `counter` of the stream `key`, for ints or tensors. A draw can key a further stream."""
    z = wrapped(key + wrapped(counter * GOLDEN))
    z = wrapped((z ^ shift_right(z, 30)) * MIX_1)
    z = wrapped((z ^ shift_right(z, 27)) * MIX_2)
    return z ^ shift_right(z, 31)


def counter_of(key: int, bits: int) -> int:
    """Which draw of the stream gave these bits: each step of `mix` undone."""
    z = wrapped((bits ^ shift_right(bits, 31) ^ shift_right(bits, 62)) * UNDO_2)
    z = wrapped((z ^ shift_right(z, 27) ^ shift_right(z, 54)) * UNDO_1)
    z = z ^ shift_right(z, 30) ^ shift_right(z, 60)
    return wrapped(wrapped(z - key) * UNDO_GOLDEN)


def stream(seed: torch.Tensor | int, purpose: Purpose, *path: torch.Tensor | int) -> torch.Tensor:
    """The keys of a purpose's streams. The arguments broadcast."""
    key = _root(seed, purpose) if isinstance(seed, torch.Tensor) else _known_root(seed, purpose)
    for part in path:
        key = mix(key, torch.as_tensor(part))
    return key


def _root(seed: torch.Tensor | int, purpose: Purpose) -> torch.Tensor:
    return mix(mix(torch.tensor(GOLDEN), torch.as_tensor(seed)), torch.tensor(int(purpose)))


_known_root = lru_cache(_root)


def uniform(keys: torch.Tensor, count: int) -> torch.Tensor:
    """[..., count] float64 from 0 to 1: the first draws of each stream."""
    return shift_right(mix(keys[..., None], torch.arange(count)), 11).double() / 2**53
