"""The memory that reading a user's table takes, told without holding the table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpusom.io.spreadsheets.text import BLOCK, COMPRESSIONS, reading, suffix_of
from gpusom.kernels import cap
from gpusom.settings.plan import Plan
from gpusom.sweeps.footprint import Need

PER_CELL = 46  # bytes at the peak of reading, beside two copies of the text
SEPARATES = np.isin(np.arange(256), list(b",;\t \r\n"))


def reading_needs(plan: Plan) -> Iterator[Need]:
    """Of each table of stimuli, edges or words. A file that is not there is left to its reader."""
    named = set()
    for point in plan.points:
        if point.stimuli.source.features is None:
            named.add(("stimuli.path", point.stimuli.path))
        if point.population.network_kind.reads_file:
            named.add(("population.edges", point.population.edges))
        if point.population.lexicon:
            named.add(("population.lexicon", point.population.lexicon))
    for setting, name in named:
        path = Path(str(name)).expanduser()
        if path.is_file() and path.stat().st_size >= cap.NEGLIGIBLE:
            with reading(path, "a table"):
                yield Need(_peak_of(path), f"reading {setting}={name}")


def _peak_of(path: Path) -> int:
    compression = COMPRESSIONS.get(path.suffix.lower())
    if suffix_of(path) in (".parquet", ".pq") and not compression:
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(path)
        return PER_CELL * metadata.num_rows * metadata.num_columns
    if suffix_of(path) == ".npy" and not compression:
        return PER_CELL * np.load(path, mmap_mode="r").size
    peak = 0
    with pa.input_stream(path, compression) as stream:
        while block := stream.read(BLOCK):
            separates = SEPARATES[np.frombuffer(block, np.uint8)]
            peak += 2 * len(block) + PER_CELL * int(np.count_nonzero(separates[1:] > separates[:-1]))
    return peak
