"""From a user's file to text. All decoding happens here."""

import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from gpusom.errors import GpusomError, describe

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
MOST_BYTES = 4_000_000_000  # of a file's content, unpacked
BLOCK = 1 << 24


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, under any for compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Around a library's parser, which can raise nearly anything for a damaged file."""
    try:
        yield
    except GpusomError:
        raise
    except Exception as error:
        raise GpusomError(f"cannot read {path} as {form}: {describe(error)}") from error


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise GpusomError(f"{path} is not a file")
    compression = COMPRESSIONS.get(path.suffix.lower())
    blocks: list[bytes] = []
    with reading(path, f"a {compression or 'plain'} file"), pa.input_stream(path, compression) as stream:
        while block := stream.read(BLOCK):
            blocks.append(block)
            if len(blocks) * BLOCK > MOST_BYTES:
                raise GpusomError(f"{path} holds more than the {MOST_BYTES / 1e9:g} GB that are read from one file")
    return b"".join(blocks)


def read_text(path: Path) -> str:
    """With every line ending in a newline alone."""
    # Of the encodings that fit, the most compact wins. The library's own ranking can prefer "Â°" to "°".
    matches = charset_normalizer.from_bytes(
        read_bytes(path), cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    text = min(map(str, matches), key=len, default=None)
    if text is None or "\0" in text:
        raise GpusomError(f"{path} is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def plain_name(text: str) -> str:
    """One spelling for names that look alike: composed accents, plain spaces, and none at the ends."""
    return unicodedata.normalize("NFC", text).translate(_SPACES).strip()


def column_name(name: object) -> str:
    return plain_name(str(name).lower())


_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\ufeff")
