"""Colour spaces and colour blindness, from the colour-science library.

Maps start in the unit cube, so each space is moved into it, by one factor on all axes.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np

# The centre and the side of the cube, in each space's own units.
CUBES = {"rgb": ((0.5, 0.5, 0.5), 1), "lab": ((50, 0, 0), 220), "oklab": ((0.5, 0, 0), 1), "hsv": ((0, 0, 0.5), 1)}
ILLUMINANT_C = (0.31006, 0.31616)  # its chromaticity, for the 2° observer
BLOCK = 1 << 18  # rows at a time, as the library makes many float64 temporaries


@cache
def _library() -> Any:
    with np.printoptions(), warnings.catch_warnings():  # importing it changes both
        import colour
    return colour


def from_rgb(rgb: np.ndarray, space: str) -> np.ndarray:
    """[colour, 3] in the space's own units, from sRGB. HSV is a cone of diameter 1, so hue is a circle."""
    if space == "rgb":
        return rgb
    if len(rgb) > BLOCK:
        return np.concatenate([from_rgb(rgb[k : k + BLOCK], space) for k in range(0, len(rgb), BLOCK)])
    colour = _library()
    if space == "hsv":
        hue, saturation, value = colour.RGB_to_HSV(rgb.clip(0, 1)).T
        spoke = saturation * value / 2 * np.exp(2j * np.pi * hue)
        return np.stack([spoke.real, spoke.imag, value], 1)
    return (colour.XYZ_to_Lab if space == "lab" else colour.XYZ_to_Oklab)(colour.sRGB_to_XYZ(rgb))


def to_rgb(values: np.ndarray, space: str) -> np.ndarray:
    """The reverse. Colours that a screen cannot show lie outside 0 to 1."""
    if space == "rgb":
        return values
    colour = _library()
    if space == "hsv":
        spoke = values[:, 0] + 1j * values[:, 1]
        value = values[:, 2]
        saturation = 2 * abs(spoke) / value.clip(min=1e-9)
        return colour.HSV_to_RGB(np.stack([np.angle(spoke) / (2 * np.pi) % 1, saturation.clip(0, 1), value], 1))
    return colour.XYZ_to_sRGB((colour.Lab_to_XYZ if space == "lab" else colour.Oklab_to_XYZ)(values))


def munsell_to_rgb(lab: np.ndarray) -> np.ndarray:
    """sRGB from CIELAB under illuminant C, the light of the Munsell system. Greys stay grey."""
    colour = _library()
    xyz = colour.Lab_to_XYZ(lab, ILLUMINANT_C)
    return colour.XYZ_to_sRGB(xyz, ILLUMINANT_C, chromatic_adaptation_transform="Bradford")


def in_cube(rgb: np.ndarray, space: str) -> np.ndarray:
    """What maps see of these colours, as float32."""
    centre, side = CUBES[space]
    return (rgb if space == "rgb" else (from_rgb(rgb, space) - centre) / side + 0.5).astype(np.float32)


def as_seen_with(rgb: np.ndarray, deficiency: str) -> np.ndarray:
    """By a dichromat, in the model of Machado, Oliveira and Fernandes (2009)."""
    colour = _library()
    matrix = colour.CVD_MATRICES_MACHADO2010[deficiency.capitalize().replace("anopia", "anomaly")][1.0]
    blocks = (rgb[k : k + BLOCK] for k in range(0, len(rgb), BLOCK))
    return np.concatenate(
        [colour.cctf_encoding((colour.cctf_decoding(block) @ matrix.T).clip(0, 1)) for block in blocks]
    )


def nearest_names(rgb: np.ndarray) -> list[str]:
    """For each colour, the nearest in Oklab of those named in the XKCD colour survey."""
    from matplotlib.colors import XKCD_COLORS, to_rgba_array

    known = from_rgb(to_rgba_array(list(XKCD_COLORS.values()))[:, :3], "oklab")
    names = list(XKCD_COLORS)
    return [names[((known - wanted) ** 2).sum(1).argmin()].removeprefix("xkcd:") for wanted in from_rgb(rgb, "oklab")]
