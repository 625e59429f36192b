"""The words or agents that `Minds` know, to and from their file."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.io.files import check_tensor
from gpusom.maps.minds.symbols import Symbols


def plain_names(symbols: Symbols) -> list[Any]:
    """As JSON can hold them. Anything else would need a pickle."""

    def plain(name: Hashable) -> Any:
        if isinstance(name, tuple):
            return [plain(part) for part in name]
        value = name.item() if isinstance(name, np.number | np.bool_) else name
        if not isinstance(value, str | int | float):
            raise GpusomError(f"only text, numbers and tuples of them can be saved, not the {symbols.what} {name!r}")
        return value

    return [plain(name) for name in symbols.places]


def tensors_of(symbols: Symbols) -> dict[str, torch.Tensor]:
    return {f"{symbols.what}_codes": symbols.codes, f"{symbols.what}_known": symbols.known}


def restore(symbols: Symbols, names: list[Any], tensors: Mapping[str, torch.Tensor]) -> None:
    """In place, on symbols that know nothing yet."""
    symbols.places = {_hashable(name): place for place, name in enumerate(names)}
    if len(symbols.places) != len(names):
        raise GpusomError(f"it names a {symbols.what} twice")
    codes, known = (tensors[name] for name in tensors_of(symbols))
    check_tensor(f"{symbols.what}_codes", codes, torch.float32, [len(names), symbols.width], (-1, 1))
    check_tensor(f"{symbols.what}_known", known, torch.bool, [len(symbols.known), len(names)])
    symbols.codes = codes.to(symbols.device)
    symbols.known = known.to(symbols.device)


def _hashable(name: Any) -> Hashable:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
