"""A Simulation and the functions beside it, as Python programs use and misuse them."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from support import SMALL, assert_same_tables, small

import gpusom
from gpusom import GpusomError

WRITES = {
    "all": lambda tensor: tensor.__setitem__(slice(None), 0),
    "a view": lambda tensor: tensor[0][1:].zero_(),
    "an operator": lambda tensor: tensor.__iadd__(1),
    "copy_": lambda tensor: tensor.copy_(torch.zeros(())),
    "data": lambda tensor: tensor.data.fill_(0),
    "a loop": lambda tensor: [row.mul_(2) for row in tensor],
    "out": lambda tensor: torch.add(tensor, 1, out=tensor),
    "numpy": lambda tensor: tensor.cpu().numpy().fill(0),
    "asarray": lambda tensor: np.asarray(tensor).fill(0),
}


@pytest.fixture(scope="module")
def simulation():
    return gpusom.Simulation(small()).advance(100)


@pytest.mark.parametrize("write", WRITES)
def test_a_write_that_would_be_lost_raises(simulation, write):
    for read in (lambda s: s.weights, lambda s: s.topics, lambda s: s.categories, lambda s: s.map_of(1)):
        before = read(simulation).clone()
        with pytest.raises(ValueError, match="read-only"):
            WRITES[write](read(simulation))
        assert torch.equal(read(simulation), before)


def test_what_is_made_from_the_weights_is_an_ordinary_tensor(simulation):
    weights = simulation.weights
    saved = io.BytesIO()
    torch.save(weights, saved)
    made = [weights.clone(), weights.detach(), weights + 0, copy.deepcopy(weights), weights[[0, 1, 2, 3]]]
    for tensor in (*made, torch.load(io.BytesIO(saved.getvalue())), torch.zeros_like(weights).copy_(weights)):
        assert type(tensor) is torch.Tensor and torch.equal(tensor, weights) and not tensor.zero_().any()
    assert repr(weights) == repr(weights.clone())
    again = gpusom.Simulation(small(), weights=weights).advance(100)
    assert torch.equal(again.lexicon.entries(), simulation.lexicon.entries())
    nearest = torch.cdist(simulation.topics[0].double(), weights[0].double()).argmin(2)
    assert torch.equal(gpusom.bmu(weights[0], simulation.topics[0]).long(), nearest)


@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
@pytest.mark.parametrize("changes", [{"population.turnover": 70}, {"game.rule": "learning"}])
def test_a_copy_plays_on_like_its_original_and_apart_from_it(twin_of, changes):
    original = gpusom.Simulation(small(changes)).advance(100)
    before = original.lexicon.entries()
    twin = twin_of(original).advance()
    assert original.played == 100 and torch.equal(original.lexicon.entries(), before)
    original.advance()
    assert torch.equal(twin.lexicon.entries(), original.lexicon.entries())
    assert torch.equal(twin.weights, original.weights) and torch.equal(twin.curves["cs"], original.curves["cs"])


def test_a_mapping_stands_for_an_experiment():
    assert_same_tables(gpusom.run(SMALL), gpusom.run(small()))
    assert_same_tables(gpusom.sweep(SMALL, {"seed": [1, 2]}), gpusom.sweep(small(), {"seed": [1, 2]}))
    assert gpusom.list_games(SMALL).equals(gpusom.list_games(small()))
    assert torch.equal(gpusom.Simulation(SMALL).weights, gpusom.Simulation(small()).weights)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda _: gpusom.run("paper"), "experiment must be an Experiment"),
        (lambda _: gpusom.run(gpusom.Experiment), "experiment must be an Experiment"),
        (lambda _: gpusom.run([small()]), "experiment must be an Experiment"),
        (lambda _: gpusom.run({"gams": 5}), "did you mean games"),
        (lambda _: gpusom.run(small(), {"games": 5}), "out must be"),
        (lambda _: gpusom.Simulation(0), "experiment must be an Experiment"),
        (lambda _: gpusom.Simulation(small(), weights="random"), "weights must be numbers"),
        (lambda _: gpusom.list_games(np.zeros(3)), "experiment must be an Experiment"),
        (lambda _: gpusom.list_games(small(), "first"), "repetition must be a whole number"),
        (lambda _: gpusom.sweep(small(), "seed=1,2"), "grid must map"),
        (lambda _: gpusom.sweep(small(), None), "grid must map"),
        (lambda _: gpusom.sweep(small(), [("seed", [1, 2])]), "grid must map"),
        (lambda _: gpusom.sweep(small(), {0: [1, 2]}), "grid must map"),
        (lambda _: gpusom.sweep(small(), {"seed": 1}), "needs a list of values"),
        (lambda _: gpusom.sweep(small(), {"seed": np.array(1)}), "needs a list of values"),
        (lambda _: gpusom.load(None), "folder must be a path"),
        (lambda _: gpusom.Simulation.load(3), "path must be a path"),
        (lambda s: s.save(io.BytesIO()), "path must be a path"),
        (lambda s: s.advance("all"), "games must be a whole number"),
        (lambda s: s.measure(3), "names must be"),
        (lambda s: s.spell("ka"), "word must be a whole number"),
        (lambda s: s.map_of(4), "run must be a whole number from -4 to 3"),
        (lambda s: s.as_seen("red"), "table of numbers"),
        (lambda s: s.as_seen([0.1, 0.2]), "with 3 features"),
    ],
)
def test_a_wrong_argument_is_told_what_is_expected(simulation, call, expected):
    with pytest.raises(GpusomError, match=expected):
        call(simulation)


def test_as_seen_takes_a_tensor_that_numpy_cannot(simulation):
    colours = torch.rand(4, 3, generator=torch.Generator().manual_seed(0))
    on_device = colours.to("cuda" if torch.cuda.is_available() else "cpu", copy=True).requires_grad_()
    assert np.array_equal(simulation.as_seen(on_device), simulation.as_seen(colours.numpy()))
