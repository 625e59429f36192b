"""A state file's table of lexicon entries. It takes several times the lexicons' memory, and so is read in pieces."""

from collections.abc import Iterator

import torch

from gpusom.errors import GpusomError
from gpusom.io.files import Pieces, check_tensor


def checked_entries(entries: Pieces, runs: int, agents: int, nodes: int) -> Pieces | torch.Tensor:
    """The same pieces if the agents come in order, as gpusom writes them; and else the whole table."""
    if entries.dtype != torch.int64 or entries.shape[1:] != (5,):
        raise GpusomError(f"`entries` must be torch.int64 with 5 columns, not {entries.dtype} {list(entries.shape)}")
    bounds = {
        "run": (0, runs - 1),
        "agent": (0, agents - 1),
        "node": (0, nodes - 1),
        "word": (0, 2**62 // runs),  # measures number a word of a run as word * runs + run
        "count": (1, 2**62 // max(1, entries.shape[0])),  # so that no total wraps
    }
    in_order = True
    last = torch.zeros(1, dtype=torch.int64)
    for piece in filter(len, entries.pieces):
        extremes = torch.stack(piece.aminmax(dim=0), 1)  # in one pass, as a column is strided
        for (name, within), ends in zip(bounds.items(), extremes, strict=True):
            check_tensor(f"entries' {name}", ends, torch.int64, [2], within)
        owner = piece[:, 0] * agents + piece[:, 1]
        in_order &= bool((owner.diff(prepend=last) >= 0).all())
        last = owner[-1:]
    return entries if in_order else torch.cat(list(entries.pieces))


def by_whole_agents(entries: Pieces) -> Iterator[torch.Tensor]:
    """Pieces that `checked_entries` gave, cut anew so that no agent is in two."""
    waiting = torch.empty(0, 5, dtype=torch.int64)
    for piece in filter(len, entries.pieces):
        table = torch.cat([waiting, piece])
        of_others = int((table[:, :2] != table[-1, :2]).any(1).sum())  # the last agent may go on in the next piece
        yield table[:of_others]
        waiting = table[of_others:]
    yield waiting
