"""One command at a time writes to an output folder, itself or through its shards.

Shards can outlive their command, or wait in a queue until another has begun. So each holds a lock of its own while it
writes, and starts only if its command's ticket is still in the folder. The system frees a lock if its holder is killed.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from gpusom.errors import GpusomError
from gpusom.io import files

PATIENCE = 60  # seconds that a shard waits for its lock, which others take briefly to see if it is free


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards = folder / ".shards"
        self._ticket = self._shards / "ticket"

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        try:
            held = filelock.FileLock(self._folder / ".lock", blocking=False).acquire()
        except filelock.Timeout:
            raise GpusomError(f"out={self._folder} is in use by another process") from None
        with held:
            if not self._dismiss_shards():
                raise GpusomError(f"out={self._folder} is in use by shards of an earlier command")
            yield

    @contextmanager
    def as_shard(self, shard: int, ticket: str | None) -> Iterator[None]:
        with filelock.FileLock(self._shards / f"{shard}.lock", timeout=PATIENCE):
            if ticket not in (None, self.ticket()):
                raise GpusomError(f"shard {shard} is no longer wanted: its command has given up {self._folder}")
            yield

    def ticket(self) -> str | None:
        try:
            return self._ticket.read_text()
        except FileNotFoundError:
            return None

    def admit_shards(self) -> None:
        files.write(self._ticket, secrets.token_hex(8))

    def wait_for_shards(self) -> None:
        """Afterwards no shard writes, or will."""
        while not self._dismiss_shards():
            time.sleep(1)

    def _dismiss_shards(self) -> bool:
        """Keep further shards from starting, unless some are at work. Returns whether none is."""
        if self._any_shard_works():
            return False
        self._ticket.unlink(missing_ok=True)
        return not self._any_shard_works()  # one may have started in between

    def _any_shard_works(self) -> bool:
        try:
            for path in self._shards.glob("*.lock"):
                with filelock.FileLock(path, blocking=False):
                    pass
        except filelock.Timeout:
            return True
        return False
