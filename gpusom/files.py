"""Write files whole or not at all, and keep tensors in a format that runs no code when loaded."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from gpusom.errors import GpusomError

FORMAT = 1  # of everything that gpusom stores
PARTIAL = ".partial-"

Place = str | os.PathLike[str]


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


def check_format(found: Any, path: Path) -> None:
    if found != FORMAT:
        cause = f"has format {found}, from a newer gpusom" if isinstance(found, int) else "was not written by gpusom"
        raise GpusomError(f"{path} {cause}; this version reads format {FORMAT}")


def save_tensors(path: Path, kind: str, tensors: Mapping[str, torch.Tensor], notes: Mapping[str, Any]) -> None:
    header = {"gpusom": json.dumps({"format": FORMAT, "kind": kind, **notes})}
    write(path, safetensors.torch.save({name: t.cpu().contiguous().clone() for name, t in tensors.items()}, header))


def load_tensors(path: Path, kind: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {}).get("gpusom", "{}"))
            check_format(notes.pop("format", None), path)
            if (found := notes.pop("kind")) != kind:
                raise GpusomError(f"{path} holds a {found}, not a {kind}")
            return {name: file.get_tensor(name).clone() for name in file.keys()}, notes  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise GpusomError(f"cannot read {path}: {error}") from error
