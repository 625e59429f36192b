"""The arrays that a game declares, for all runs of a batch."""

from collections.abc import Mapping

import torch

from gpusom.errors import GpusomError
from gpusom.games.declarations import GrowingAxis, OwnArray
from gpusom.kernels import cap, memory
from gpusom.kernels.compiler.state import Array
from gpusom.runtime.declared import Declared, size_of
from gpusom.runtime.worlds import Room
from gpusom.settings import Experiment


class OwnArrays:
    """Stored ones are held by name until the game is loaded, so that opening a state runs nobody's code."""

    def __init__(self, runs: int, device: torch.device, stored: Mapping[str, torch.Tensor] | None = None) -> None:
        self.runs = runs
        self.device = device
        self.tensors = {name: tensor.to(device, copy=True) for name, tensor in (stored or {}).items()}  # [run, ...]
        self._restored = stored is not None
        self._arrays: list[OwnArray] = []
        self._lengths: dict[GrowingAxis, int] = {}

    def declare(self, declared: Declared, point: Experiment) -> None:
        """Make the arrays, or check the stored ones before any kernel reads them."""
        kept = {array.name for array in declared.arrays if not array.is_scratch}
        if self._restored and (odd := kept ^ set(self.tensors)):
            raise GpusomError(f"the stored state and its game differ in the array {odd.pop()}")
        self._lengths = {axis: size_of(axis, point) for axis in declared.growing}
        for array in declared.arrays:
            if (stored := self.tensors.get(array.name)) is not None:
                found = zip(array.axes, stored.shape[1:], strict=False)
                self._lengths |= {axis: length for axis, length in found if isinstance(axis, GrowingAxis)}
        for array in declared.arrays:
            shape = (self.runs, *(self._lengths.get(axis) or size_of(axis, point) for axis in array.axes))  # type: ignore[arg-type]
            if array.name not in self.tensors:
                self.tensors[array.name] = self._new(array, shape)
            elif (self.tensors[array.name].shape, self.tensors[array.name].dtype) != (shape, array.dtype):
                raise GpusomError(f"the stored array {array.name} must be {array.dtype} of shape {shape}")
        self._arrays = declared.arrays

    def for_kernels(self, playing: bool) -> dict[OwnArray, Array]:
        return {
            array: Array(self.tensors[array.name], _fixed_axes(array), open=playing or array.is_scratch)
            for array in self._arrays
        }

    def rooms(self) -> tuple[Room, ...]:
        return tuple(Room(axis.used, length - axis.spare) for axis, length in self._lengths.items())

    def make_room(self) -> None:
        """Lengthen each growing axis on which some run has too few places to spare."""
        for axis, length in self._lengths.items():
            if (wanted := self._used(axis) + axis.spare) > length:
                self._lengths[axis] = wanted * 3 // 2
                for array in self._arrays:
                    if axis in array.axes:
                        self._resize(array)

    def forget(self, agent: torch.Tensor) -> None:
        """In each run, all that concerns agent [run] goes back to its first value."""
        every = torch.arange(self.runs)
        for array in self._arrays:
            for place, axis in enumerate(array.axes, 1):
                if axis == "agent":
                    self.tensors[array.name].transpose(1, place)[every, agent] = array.initial

    def forget_everybody(self) -> None:
        for array in self._arrays:
            if "agent" in array.axes:
                self.tensors[array.name].fill_(array.initial)

    def to_store(self) -> dict[str, torch.Tensor]:
        scratch = {array.name for array in self._arrays if array.is_scratch}
        return {name: tensor for name, tensor in self.tensors.items() if name not in scratch}

    def in_use(self, name: str) -> torch.Tensor:
        """Without the places of growing axes that no run has used."""
        for array in self._arrays:
            if array.name == name and not array.is_scratch:
                parts = (slice(self._used(axis) if isinstance(axis, GrowingAxis) else None) for axis in array.axes)
                return self.tensors[name][:, *parts]
        raise GpusomError(f"the game has no array {name!r}, only {', '.join(self.to_store()) or 'none at all'}")

    def _used(self, axis: GrowingAxis) -> int:
        return int(self.tensors[axis.used.name].max())

    def _resize(self, array: OwnArray) -> None:
        old = self.tensors[array.name]
        lengths = (self._lengths.get(axis, size) for axis, size in zip(array.axes, old.shape[1:], strict=True))  # type: ignore[arg-type]
        self.tensors[array.name] = self._new(array, (self.runs, *lengths))
        self.tensors[array.name][*map(slice, old.shape)] = old

    def _new(self, array: OwnArray, shape: tuple[int, ...]) -> torch.Tensor:
        cap.require(torch.Size(shape).numel() * array.dtype.itemsize, self.device, f"the array {array.name} {shape}")
        return memory.empty(shape, array.dtype, self.device).fill_(array.initial)


def _fixed_axes(array: OwnArray) -> int:
    """How many of its last axes have a size that is a plain number."""
    return next((k for k, axis in enumerate(reversed(array.axes)) if not isinstance(axis, int)), len(array.axes))
