"""Tensors that show a state, and refuse a write that would not reach it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError

IN_PLACE = {"__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "__idiv__", "__ifloordiv__", "__imod__"}
IN_PLACE |= {"__ipow__", "__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__", "__set__"}


class ReadOnly(torch.Tensor):
    """Its views are read-only too. Whatever is computed from it is an ordinary tensor, and so is `detach()`."""

    @classmethod
    def __torch_function__(cls, func: Callable, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.__name__
        first = args[0] if args else next(iter(kwargs.values()), None)
        writes_first = name in IN_PLACE or kwargs.get("inplace") or (name.endswith("_") and not name.endswith("__"))
        if isinstance(kwargs.get("out"), cls) or (writes_first and isinstance(first, cls)):
            raise GpusomError(
                "a simulation's weights, topics and categories are read-only: "
                "change a clone(), and start from it with Simulation(experiment, weights=...)"
            )
        with torch._C.DisableTorchFunctionSubclass():
            result = args[0].clone() if name == "detach" else func(*args, **kwargs)
            return _guarded(result, first) if isinstance(first, cls) else result

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return repr(self.as_subclass(torch.Tensor))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.clone().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> torch.Tensor:
        return self.clone()


def read_only(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.as_subclass(ReadOnly)


def _guarded(result: Any, source: torch.Tensor) -> Any:
    """The result, read-only where it shares the source's memory."""
    if type(result) is tuple:
        return tuple(_guarded(each, source) for each in result)
    if isinstance(result, np.ndarray) and isinstance(result.base, torch.Tensor):
        result.flags.writeable = False
    if isinstance(result, torch.Tensor) and result.layout == torch.strided:
        shared = result.untyped_storage().data_ptr() == source.untyped_storage().data_ptr()
        return read_only(result) if shared else result
    return result
