"""The pixels of a user's pictures."""

import io
import itertools
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngImageFile

from gpusom.errors import GpusomError
from gpusom.kernels.compiler.primitives import scaled
from gpusom.kernels.streams import Purpose, stream
from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet, digest_of_rows, of_colours, shuffled

log = logging.getLogger("gpusom")
FEWEST_PIXELS = 8
MOST_PIXELS = 1 << 21  # beyond this, all pictures are thinned alike
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".ppm", ".pgm"}


def image(settings: Stimuli) -> StimulusSet:
    path = Path(str(settings.path)).expanduser()
    if not path.exists():
        raise GpusomError(f"stimuli.path: {path} does not exist")
    files = [path] if path.is_file() else sorted(_visible_files(path))
    return _seen(settings, path, tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files))


@lru_cache(maxsize=8)
def _seen(settings: Stimuli, path: Path, stamps: tuple[tuple[Path, int, int], ...]) -> StimulusSet:
    """With `split`, each picture or subfolder directly in the folder is a place of its own."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        pictures = _read(path, stamps)
    places: dict[object, list[torch.Tensor]] = {}
    for file, pixels in pictures.items():
        places.setdefault(settings.split != "none" and file.relative_to(path).parts[:1], []).append(pixels)
    parts = [torch.cat(pixels) for pixels in places.values()]
    if (fewest := min(map(len, parts))) < FEWEST_PIXELS:
        raise GpusomError(
            f"stimuli.path: {path} has too few visible pixels: {fewest}, where {FEWEST_PIXELS} are needed"
        )
    rgb = torch.cat([part[shuffled(len(part))] for part in parts])
    starts = list(itertools.accumulate(map(len, parts[:-1]), initial=0))
    return of_colours(rgb, settings, places=starts, digest=digest_of_rows(rgb))


def _visible_files(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts):
            yield file


@lru_cache(maxsize=4)
def _read(path: Path, stamps: tuple[tuple[Path, int, int], ...]) -> dict[Path, torch.Tensor]:
    files = [file for file, *_ in stamps if file == path or file.suffix.lower() in SUFFIXES]
    if not files:
        raise GpusomError(f"stimuli.path: {path} holds no pictures ({', '.join(sorted(SUFFIXES))})")
    if others := sorted({file.suffix.lower() or file.name for file, *_ in stamps} - SUFFIXES - {path.suffix.lower()}):
        log.info("Not read as pictures: %s", ", ".join(others))
    areas = []
    for file in files:
        with _opened(file) as picture:
            areas.append(picture.width * picture.height)
    share = min(1, MOST_PIXELS / sum(areas))
    with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:  # decoding releases the GIL
        return dict(zip(files, pool.map(_sample, files, itertools.count(), itertools.repeat(share)), strict=True))


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as picture:
            yield picture
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError, ImageCms.PyCMSError) as error:
        raise GpusomError(f"stimuli.path: cannot read {file} as a picture: {error}") from error


def _sample(file: Path, number: int, share: float) -> torch.Tensor:
    """[pixel, 3] in sRGB from 0 to 1: one pixel from each of some equal stretches, if it is visible."""
    with _opened(file) as picture:
        area = picture.width * picture.height
        count = max(min(area, FEWEST_PIXELS), int(area * share))
        edges = torch.arange(count + 1) * area // count
        chosen = (edges[:-1] + scaled(stream(0, Purpose.PIXELS, number, edges[:-1]), edges.diff())).numpy()
        if picture.mode.startswith(("I", "F")):  # deep grey, which Pillow's conversion would clip
            return _deep_grey(picture, chosen)
        if isinstance(picture, PngImageFile) and "transparency" in picture.info and "RGB;16B" in str(picture.tile):
            # Pillow keeps the high bytes of the pixels, but would compare them with the low bytes of this colour.
            picture.info["transparency"] = tuple(value >> 8 for value in picture.info["transparency"])
        mode = "RGBA" if picture.has_transparency_data else "CMYK" if picture.mode == "CMYK" else "RGB"
        whole = np.asarray(picture if picture.mode == mode else picture.convert(mode))
        strip = Image.frombytes(mode, (count, 1), whole.reshape(area, -1)[chosen].tobytes())
        if (profile := picture.info.get("icc_profile")) and profile[16:19] == mode[:3].encode():
            srgb = ImageCms.createProfile("sRGB")
            target = "RGBA" if mode == "RGBA" else "RGB"
            strip = ImageCms.profileToProfile(strip, io.BytesIO(profile), srgb, outputMode=target) or strip
        colours = torch.from_numpy(np.array(strip.convert("RGBA"))[0])
    return colours[colours[:, 3] >= 128, :3].float() / 255


def _deep_grey(picture: Image.Image, chosen: np.ndarray) -> torch.Tensor:
    values = np.asarray(picture).ravel()[chosen]
    values = values[values != picture.info.get("transparency", np.nan)]
    grey = values / (1 if picture.mode == "F" else 65_535)
    if not ((grey >= 0) & (grey <= 1)).all():
        raise ValueError("its values are neither 16-bit nor from 0 to 1")
    return torch.from_numpy(grey).float()[:, None].expand(-1, 3)
