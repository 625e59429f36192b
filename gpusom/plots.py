"""Figures to call from Python. Each gives a matplotlib Figure, and the animation the bytes of a GIF."""

from gpusom.api.run_plots import maps_animation, who_says_what, word_shares
from gpusom.reports.map_clusters import clusters
from gpusom.reports.map_curves import error_curves
from gpusom.reports.munsell import information_plane, mode_maps
from gpusom.reports.planes import component_planes, hits, u_matrix

__all__ = [
    "clusters",
    "component_planes",
    "error_curves",
    "hits",
    "information_plane",
    "maps_animation",
    "mode_maps",
    "u_matrix",
    "who_says_what",
    "word_shares",
]
