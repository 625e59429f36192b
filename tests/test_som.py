import numpy as np
import pandas as pd
import pytest
import torch
from plain_model import positions

import gpusom
from gpusom import SOM, GpusomError
from gpusom.kernels.lattice import Lattice, nearby

DATA = np.random.default_rng(0).integers(0, 256, (200, 3))


def test_the_centre_of_a_hexagonal_map_has_six_neighbours():
    assert nearby(Lattice(5, 5, True), 1)[12].tolist() == [12, 6, 7, 11, 13, 16, 17]


@pytest.mark.parametrize("hexagonal", [True, False])
@pytest.mark.parametrize(("rows", "cols"), [(5, 5), (6, 4), (1, 7), (9, 1)])
@pytest.mark.parametrize("radius", [0, 1, 1.8, 3, 32])
def test_neighbours_and_positions_share_one_geometry(rows, cols, hexagonal, radius):
    lattice = Lattice(rows, cols, hexagonal)
    places = np.array(positions(rows, cols, hexagonal))
    np.testing.assert_allclose(lattice.positions(), places)
    for place, near in zip(places, nearby(lattice, radius), strict=True):
        assert set(near) - {-1} == set(np.flatnonzero(np.linalg.norm(places - place, axis=1) <= radius + 1e-9))


def test_a_map_of_its_own_positions_has_no_topographic_error():
    weights = np.array(positions(11, 7, True))
    som = SOM.from_weights(weights, rows=11, cols=7)
    assert som.topographic_error(weights + np.array([0.01, 0.02])).item() == 0
    assert som.quantization_error(weights + np.array([0.03, 0.04])).item() == pytest.approx(0.05, rel=1e-4)
    np.testing.assert_allclose(som.u_matrix().cpu(), np.ones((1, 11, 7)), rtol=1e-5)


def test_a_folded_chain_has_topographic_error_one_half():
    som = SOM.from_weights([[0], [2], [1]], rows=1, cols=3)
    assert som.topographic_error([[0.4], [1.6]]).item() == 0.5
    assert som.u_matrix().tolist() == [[[2, 1.5, 1]]]


def test_a_missing_value_is_skipped():
    som = SOM(2, 2, steps=100).fit([[0, 0], [1, np.nan]])
    assert som.weights.isfinite().all() and (som.weights[..., 1] == 0).all()
    assert gpusom.bmu([[0, 0], [1, 99]], [[0.9, np.nan]]).tolist() == [1]


def read_only(array):
    array = array.astype(np.float32)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(">f8"),
        lambda x: x.tolist(),
        lambda x: x[::-1].astype(np.float32)[::-1],
        read_only,
        np.asfortranarray,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: torch.tensor(x.T).T,
        lambda x: torch.tensor(x, dtype=torch.float32, requires_grad=True),
    ],
)
def test_any_form_of_input_gives_the_same_maps(form):
    given = form(DATA.copy())
    clean = SOM(4, 3, steps=200).fit(DATA.astype(np.float32))
    som = SOM(4, 3, steps=200).fit(given)
    assert torch.equal(som.weights, clean.weights) and torch.equal(som.bmu(given), clean.bmu(DATA))
    assert np.array_equal(given.detach() if isinstance(given, torch.Tensor) else given, DATA)


def test_given_weights_are_not_modified():
    start = torch.rand(2, 12, 3)
    copy = start.clone()
    som = SOM.from_weights(start, 4, 3, steps=50).fit(DATA)
    assert torch.equal(start, copy) and not torch.equal(som.weights, start)


def test_each_map_learns_its_own_data_whatever_the_batch():
    data = np.stack([DATA, DATA + 1000, DATA - 1000])
    three = SOM(4, 3, maps=3, steps=500).fit(data)
    two = SOM(4, 3, maps=2, steps=500).fit(data[:2])
    assert torch.equal(three.weights[:2], two.weights)
    assert (three.quantization_error(data) < 90).all()


def test_errors_are_the_same_in_blocks(monkeypatch):
    som = SOM(5, 5, maps=2, steps=100).fit(DATA)
    whole = som.quantization_error(DATA), som.topographic_error(DATA)
    monkeypatch.setattr("gpusom.maps.table.BLOCK", 42)
    torch.testing.assert_close((som.quantization_error(DATA), som.topographic_error(DATA)), whole)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SOM(0, 3), "rows"),
        (lambda: SOM(maps=0), "maps"),
        (lambda: SOM(topolgy="hex"), "did you mean topology"),
        (lambda: SOM().weights, "fit"),
        (lambda: SOM().fit(np.zeros((0, 3))), "no samples"),
        (lambda: SOM().fit(np.zeros((1, 2, 3, 4))), "axes"),
        (lambda: SOM().fit([["a", "b"]]), "numbers"),
        (lambda: SOM().fit([[1, np.inf]]), "finite"),
        (lambda: SOM().fit([[np.nan, np.inf], [0, 0]]), "finite"),
        (lambda: SOM().fit([[1, np.nan]]), "feature 1"),
        (lambda: SOM(maps=3).fit(np.zeros((2, 5, 3))), "2 maps"),
        (lambda: SOM.from_weights(np.zeros((5, 3)), 2, 3), "5 nodes"),
        (lambda: gpusom.bmu(np.zeros((1, 4, 3)), np.zeros((2, 2))), "2 features"),
        (lambda: gpusom.bmu([[np.nan]], [[1]]), "NaN"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(GpusomError, match=message):
        call()
