"""Figures to call from Python. Each gives a matplotlib Figure, and the animation the bytes of a GIF."""

from gpusom.reports.stories import maps_animation, who_says_what, word_shares

__all__ = ["maps_animation", "who_says_what", "word_shares"]
