"""What maps show of themselves at a prompt and in a notebook."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from gpusom.settings.registry import MAP_KINDS

if TYPE_CHECKING:
    from gpusom.maps.base import Maps

MOST_DRAWN = 4096  # nodes
MOST_LISTED = 8  # features, or values of an option
SIDE = 200  # of the picture, in pixels


def as_text(maps: "Maps") -> str:
    """The call that makes them, less what is left at its default."""
    options = {"maps": maps.maps, "seed": maps.seed, "metric": maps.metric, "scale": maps.scale}
    defaults = {"maps": 1, "seed": 0, "metric": "euclidean", "scale": None}
    options = {name: value for name, value in options.items() if value != defaults[name]}
    if maps.feature_weights:
        options["feature_weights"] = maps.feature_weights
    options = {"rows": maps.lattice.rows, "cols": maps.lattice.cols} | options | maps._options
    written = (
        f"{name}=[{_listed(list(map(repr, value)))}]" if isinstance(value, list) else f"{name}={value!r}"
        for name, value in options.items()
    )
    return f"{type(maps).__name__}({', '.join(written)})"


def as_html(maps: "Maps") -> str:
    facts = _facts(maps)
    rows = "".join(
        f"<tr><th>{name}</th><td style='text-align:left'>{escape(value)}</td></tr>" for name, value in facts.items()
    )
    is_drawn = (
        maps._weights is not None and maps.lattice.nodes <= MOST_DRAWN and not (maps.scale and maps.scales is None)
    )
    picture = _u_matrix(maps) if is_drawn else ""
    return (
        f"<div><code>{escape(as_text(maps))}</code>"
        f"<div style='display:flex;flex-wrap:wrap;gap:1em;align-items:start'><table>{rows}</table>{picture}</div></div>"
    )


def _facts(maps: "Maps") -> dict[str, str]:
    settings = maps.settings
    lattice = maps.lattice
    cells = "hexagons" if lattice.hexagonal else "squares"
    facts = {"Map": f"{lattice.rows} × {lattice.cols} {cells}" + ", as a torus" * lattice.torus}
    length = f"batch, {settings.epochs:,} epochs"
    if settings.trains_online:
        length = "online" + f", {settings.steps:,} steps" * ("steps" in maps._options)
    if MAP_KINDS[maps.kind].can_train_online:  # a GTM has no neighbourhood
        length += f", σ from {settings.sigma_start:.3g} to {settings.sigma_end:.3g}"
    facts["Fit" + " of map 0" * (len(maps._settings) > 1)] = length
    if maps._weights is None:
        return facts | {"Weights": "none yet: call fit"}
    names = maps.feature_names or []
    facts["Features"] = f"{maps.weights.shape[2]:,}" + f": {_listed(names)}" * bool(names)
    if maps.scales is not None:
        facts["Divided by"] = _listed([f"{scale:.3g}" for scale in maps.scales[0].tolist()])
    return facts | {"Device": f"{maps.engine.device}, {maps.engine.name}"}


def _u_matrix(maps: "Maps") -> str:
    """Of the first map, with a dot for each node."""
    gaps = maps.take(0).u_matrix().flatten().cpu().numpy()
    darkness = (gaps - gaps.min()) / max(np.ptp(gaps), 1e-30)
    places = maps.lattice.positions() + 0.5
    width, height = places.max(0) + 0.5
    dots = "".join(
        f"<circle cx='{x:.2f}' cy='{y:.2f}' r='.5' fill='hsl(215,35%,{90 - 72 * dark:.0f}%)'/>"
        for (x, y), dark in zip(places, darkness, strict=True)
    )
    zoom = SIDE / max(width, height)
    picture = f"<svg viewBox='0 0 {width:.2f} {height:.2f}' width='{zoom * width:.0f}'>{dots}</svg>"
    caption = "U-matrix" + " of map 0" * (maps.maps > 1) + ": dark nodes are far apart"
    return f"<figure style='margin:.5em 0'>{picture}<figcaption>{caption}</figcaption></figure>"


def _listed(items: list[str]) -> str:
    return ", ".join(items[:MOST_LISTED]) + ", …" * (len(items) > MOST_LISTED)
