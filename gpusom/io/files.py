"""Write files whole or not at all, and keep tensors in a format that runs no code when loaded."""

import functools
import json
import math
import os
import secrets
import weakref
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import torch

from gpusom.errors import GpusomError, describe

FORMAT = 2  # of everything that gpusom stores; it reads all earlier ones too
PARTIAL = ".partial-"
PIECE = 1 << 17  # rows of a tensor that is read in pieces
FINITE = (-1e16, 1e16)  # stored weights: ten times what data may hold, and squared distances do not overflow
DTYPES = {  # as safetensors names them
    torch.bool: "BOOL",
    torch.uint8: "U8",
    torch.int16: "I16",
    torch.int32: "I32",
    torch.int64: "I64",
    torch.float32: "F32",
    torch.float64: "F64",
}

AnyPath = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. It becomes `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL + secrets.token_hex(8))
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def as_path(place: Any, name: str) -> Path:
    if not isinstance(place, str | os.PathLike):
        raise GpusomError(f"{name} must be a path, not {type(place).__name__}")
    return Path(place).expanduser()


@contextmanager
def reading(path: AnyPath) -> Iterator[None]:
    """Whatever goes wrong while a stored file is taken apart is that file's fault, and is reported as such."""
    try:
        yield
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        if isinstance(error, GpusomError) and str(path) in str(error):
            raise
        raise GpusomError(f"cannot read {path}: {describe(error)}") from error


def check_tensor(
    name: str, tensor: torch.Tensor, dtype: torch.dtype, shape: Sequence[int], within: tuple[float, float] | None = None
) -> None:
    """Kernels check no bounds, so nothing that was stored reaches one without this. NaN is within no bounds."""
    if tensor.dtype != dtype or tensor.shape != tuple(shape):
        raise GpusomError(f"`{name}` must be {dtype} of shape {list(shape)}, not {tensor.dtype} {list(tensor.shape)}")
    if within and tensor.numel():
        low, high = within
        if not low <= tensor.min().item() <= tensor.max().item() <= high:
            raise GpusomError(f"`{name}` must hold numbers from {low:,} to {high:,}")


def check_format(found: Any, path: Path) -> None:
    if found not in range(1, FORMAT + 1):
        newer = isinstance(found, int) and found > FORMAT
        cause = f"has format {found}, from a newer gpusom" if newer else "was not written by gpusom"
        raise GpusomError(f"{path} {cause}; this version reads formats up to {FORMAT}")


class Pieces(NamedTuple):
    """A tensor that is never in memory whole."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    pieces: Iterable[torch.Tensor]  # along its first axis


def save_tensors(path: Path, kind: str, tensors: Mapping[str, torch.Tensor | Pieces], notes: Mapping[str, Any]) -> None:
    """As safetensors, whose own writer needs all tensors in memory at once. A large state has no room for that."""
    text = json.dumps({"format": FORMAT, "kind": kind, **notes})
    layout: dict[str, Any] = {}
    end = 0
    for name in sorted(tensors, key=lambda name: -tensors[name].dtype.itemsize):  # so that each is aligned
        tensor = tensors[name]
        start = end
        end += math.prod(tensor.shape) * tensor.dtype.itemsize
        layout[name] = {"dtype": DTYPES[tensor.dtype], "shape": list(tensor.shape), "data_offsets": [start, end]}

    def header(checksum: int) -> bytes:
        content = json.dumps({"__metadata__": {"gpusom": text, "crc32": f"{checksum:08x}"}, **layout}).encode()
        content += b" " * (-len(content) % 8)
        return len(content).to_bytes(8, "little") + content

    first = len(header(0))
    checksum = zlib.crc32(text.encode())
    with replacing(path) as partial, partial.open("wb") as file:
        for name, tensor in sorted(tensors.items()):
            start, end = layout[name]["data_offsets"]
            file.seek(first + start)
            for piece in pieces_of(tensor):
                content = _bytes_of(piece)
                file.write(content)
                checksum = zlib.crc32(content, checksum)
            assert file.tell() == first + end, f"the pieces of {name} do not make up its shape"
        file.seek(0)
        file.write(header(checksum))


def load_notes(path: Path, kind: str) -> dict[str, Any]:
    """Without reading the tensors."""
    with reading(path), safetensors.safe_open(path, "pt") as file:
        notes = json.loads((file.metadata() or {}).get("gpusom", "{}"))
        check_format(notes.pop("format", None), path)
        if (found := notes.pop("kind")) != kind:
            raise GpusomError(f"{path} holds a {found}, not a {kind}")
        return notes


def load_tensors(path: Path, kind: str, in_pieces: Container[str] = ()) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those named `in_pieces` stay in the file, as `Pieces` that can be gone over any number of times."""
    notes = load_notes(path, kind)
    with reading(path):
        file = _TensorFile(path)
        tensors = {name: file.pieces(name) if name in in_pieces else file.whole(name) for name in file.layout}
        if "crc32" in file.header and file.header["crc32"] != _checksum(file.header["gpusom"], tensors):  # not in 0.1.0
            raise GpusomError(f"{path} is damaged: its content does not match its checksum")
        return tensors, notes


def pieces_of(tensor: torch.Tensor | Pieces) -> Iterable[torch.Tensor]:
    return tensor.pieces if isinstance(tensor, Pieces) else [tensor]


class _TensorFile:
    """One whose layout safetensors has checked. Its own readers hold a tensor twice, or read it all for a slice."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")  # and kept open, so that all pieces are of one file even if that is replaced
        weakref.finalize(self, self._file.close)
        self.layout = json.loads(self._file.read(int.from_bytes(self._file.read(8), "little")))
        self.header = self.layout.pop("__metadata__")
        self._first = self._file.tell()

    def whole(self, name: str) -> torch.Tensor:
        return self._read(name, self.layout[name]["shape"], 0)

    def pieces(self, name: str) -> Pieces:
        return Pieces(self._dtype(name), tuple(self.layout[name]["shape"]), _Again(self._in_turn, name))

    def _in_turn(self, name: str) -> Iterator[torch.Tensor]:
        rows, *rest = self.layout[name]["shape"]
        for first in range(0, max(1, rows), PIECE):
            yield self._read(name, [min(PIECE, rows - first), *rest], first * math.prod(rest))

    def _dtype(self, name: str) -> torch.dtype:
        for dtype, text in DTYPES.items():
            if text == self.layout[name]["dtype"]:
                return dtype
        raise GpusomError(f"`{name}` has the type {self.layout[name]['dtype']}, which gpusom does not store")

    def _read(self, name: str, shape: Sequence[int], skipped: int) -> torch.Tensor:
        tensor = torch.empty(shape, dtype=self._dtype(name))
        self._file.seek(self._first + self.layout[name]["data_offsets"][0] + skipped * tensor.itemsize)
        if self._file.readinto(_bytes_of(tensor)) < tensor.nbytes:
            raise GpusomError(f"{self._file.name} ends within `{name}`")
        return tensor


class _Again(functools.partial[Iterator[torch.Tensor]]):
    """Each loop over it calls the function anew."""

    def __iter__(self) -> Iterator[torch.Tensor]:
        return self()


def _checksum(text: str, tensors: Mapping[str, torch.Tensor | Pieces]) -> str:
    checksum = zlib.crc32(text.encode())
    for name in sorted(tensors):
        for piece in pieces_of(tensors[name]):
            checksum = zlib.crc32(_bytes_of(piece), checksum)
    return f"{checksum:08x}"


def _bytes_of(tensor: torch.Tensor) -> memoryview:
    return np.ascontiguousarray(tensor.numpy(force=True)).reshape(-1).view(np.uint8).data
