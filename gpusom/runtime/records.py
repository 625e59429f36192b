"""The record that a game's `play` is annotated to give. Its other annotations are never evaluated."""

from collections.abc import Callable
from typing import Any, ForwardRef, TypeAliasType

import torch
from typing_extensions import Format, evaluate_forward_ref, get_annotations

from gpusom.errors import GpusomError
from gpusom.games.declarations import DTYPES
from gpusom.kernels.compiler.primitives import place_of


def fields_of_outcome(play: Callable[..., Any]) -> dict[str, torch.dtype]:
    """There are none unless it is a `NamedTuple`."""
    outcome = _resolved(get_annotations(play, format=Format.FORWARDREF).get("return"), play)
    if not hasattr(outcome, "_fields"):
        return {}
    kinds = {name: _resolved(kind, play) for name, kind in get_annotations(outcome, format=Format.FORWARDREF).items()}
    if odd := [name for name, kind in kinds.items() if kind not in DTYPES]:
        raise GpusomError(f"to be listed, the outcome's field {odd[0]} must be a bool, an int or a float")
    return {name: DTYPES[kind] for name, kind in kinds.items()}


def _resolved(annotation: Any, play: Callable[..., Any]) -> Any:
    try:
        match annotation:
            case str():
                return _resolved(ForwardRef(annotation), play)
            case ForwardRef():
                return _resolved(evaluate_forward_ref(annotation, globals=play.__globals__), play)
            case TypeAliasType():
                return _resolved(annotation.__value__, play)
    except NameError as error:
        raise GpusomError(f"{place_of(play)}: the outcome cannot be listed, as {error}") from None
    return annotation
