"""The shortcuts in a map over three channels give what the plain definitions give."""

import numpy as np
import pytest
import scipy.linalg
import torch

from gpusom.kernels import channels
from gpusom.kernels.channels import Channels


@pytest.mark.parametrize("width", [2, 32, 64, 1024])
def test_the_first_symbols_have_the_rows_of_a_hadamard_matrix(width):
    assert np.array_equal(channels.signs(torch.arange(width), width), scipy.linalg.hadamard(width))


@pytest.mark.parametrize("width", [2, 4, 16, 32, 128])
def test_a_strength_is_the_recalled_weights_times_the_signs(width):
    weights = np.random.default_rng(width).uniform(-0.1, 0.1, (3 + width + 2, 5)).astype(np.float32)
    sums = np.zeros((-(-width // channels.GROUP), channels.PATTERNS), object)
    channels.recall(weights.astype(object), 3, width, 4, sums)
    symbols = [0, 1, width - 1, width, 10**12]
    expected = channels.signs(torch.tensor(symbols), width).numpy() @ (weights[3:-2, 4] * channels.UNIT).astype(int)
    assert [channels.strength(sums, symbol, width) for symbol in symbols] == expected.tolist()


@pytest.mark.parametrize(
    "importance", [(1, 0, 0), (1, 0.125, 0.125), (1, 0, 2.0**-12), (2.0**-20, 4, 0), (1, 2.0**-5, 0)]
)
def test_the_search_finds_the_first_of_the_nearest_nodes(importance):
    """Numbers this coarse often tie."""
    random = np.random.default_rng(0)
    widths = Channels(2, 4, 2)
    for _ in range(30):
        weights = random.integers(0, 5, (sum(widths), 12)) / 4
        x = random.integers(-2, 7, sum(widths)) / 4
        terms = np.repeat(importance, widths)[:, None] * (x[:, None] - weights) ** 2
        distances = terms.astype(np.float32).cumsum(0)[-1]
        found = channels.nearest(weights, x, widths, Channels(*importance))
        assert found == (distances.argmin(), distances.min())
