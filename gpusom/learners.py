"""The Bayesian learners of Tenenbaum and of Dowman. See docs/maps.md."""

from gpusom.maps.bayesian import dowman, tenenbaum, tenenbaum_on_grid

__all__ = ["dowman", "tenenbaum", "tenenbaum_on_grid"]
