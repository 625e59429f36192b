"""A state's lexicons are read from its file in pieces."""

import pytest
import torch
from damage import rewrite
from support import small

import gpusom
from gpusom.simulation.state import load_state


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.io.files.PIECE", 7)  # fewer than an agent holds
    simulation = gpusom.Simulation(small({"device": "cpu"})).advance(200)
    simulation.save(tmp_path / "state")
    return simulation, tmp_path / "state"


@pytest.mark.parametrize("piece", [1, 7, 300])
def test_the_size_of_the_pieces_changes_nothing(saved, monkeypatch, piece):
    simulation, path = saved
    monkeypatch.setattr("gpusom.io.files.PIECE", piece)
    loaded = gpusom.Simulation.load(path, "cpu")
    assert torch.equal(loaded.advance().lexicon.as_stored(), simulation.advance().lexicon.as_stored())


def test_entries_may_come_in_any_order_and_repeats_add_up(saved):
    simulation, path = saved
    rewrite(path, lambda tensors, _: tensors.update(entries=tensors["entries"].flip(0).repeat(2, 1)))
    doubled = simulation.lexicon.entries() * torch.tensor([1, 1, 1, 1, 2])
    assert torch.equal(gpusom.Simulation.load(path, "cpu").lexicon.entries(), doubled)


def test_a_wrong_entry_in_the_last_piece_is_refused(saved):
    _, path = saved
    rewrite(path, lambda tensors, _: tensors["entries"][-1, 2].fill_(96))
    with pytest.raises(gpusom.GpusomError, match="node` must hold numbers from 0 to 95"):
        gpusom.Simulation.load(path, "cpu")


def test_a_state_stays_the_one_that_was_checked_when_its_file_is_replaced(saved):
    simulation, path = saved
    before = simulation.lexicon.as_stored()
    snapshot = load_state(path)
    simulation.advance().save(path)
    assert torch.equal(gpusom.Simulation.restore(snapshot, "cpu").lexicon.as_stored(), before)
