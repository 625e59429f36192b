"""How a lexicon's entries grow, and how the places that rows have left are reused."""

import pytest
import torch
from support import small

import gpusom
from gpusom.agents.lexicon import compaction, packing, pools
from gpusom.kernels import cap, memory
from gpusom.runtime import waves

CHANGES = {"game.rule": "inhibition", "population.size": 40, "map.rows": 3, "map.cols": 2, "repetitions": 3}


def entries_of(simulation):
    return simulation.lexicon.rows(False, False).entries.tensor


def played_in_steps(changes, **on):
    simulation = gpusom.Simulation.restore(gpusom.Simulation(small(CHANGES | changes)).snapshot(), **on)
    for _ in range(12):
        simulation.advance(100)
    return simulation


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "lanes", "device"),
    [
        ({}, 1, "cpu"),
        ({"population.turnover": 150}, 3, "cpu"),
        ({"game.rule": "likelihood", "game.unknown": "lexicon"}, 1, "cpu"),
        pytest.param({}, 1, "cuda", marks=pytest.mark.cuda),
    ],
)
def test_compaction_frees_places_and_changes_no_game(changes, lanes, device, monkeypatch, request):
    expected = played_in_steps(changes, device="cpu")
    freed = []
    compact = compaction.compact

    def noting(bands):
        freed.append(len(bands.entries) - bands.needed)
        return compact(bands)

    if device == "cuda":
        request.getfixturevalue("cuda")
    monkeypatch.setattr(waves, "lanes_for", lambda *_: lanes)
    monkeypatch.setattr(pools, "LARGE", 0)
    monkeypatch.setattr(compaction, "compact", noting)
    found = played_in_steps(changes, device=device)
    assert len(freed) >= 2 and min(freed) > 0
    assert torch.equal(found.lexicon.as_stored().cpu(), expected.lexicon.as_stored())
    assert torch.equal(found.lexicon.held.cpu(), expected.lexicon.held)
    torch.testing.assert_close(found.curves, expected.curves, rtol=0, atol=0, equal_nan=True)


def test_without_room_for_its_buffer_compaction_leaves_the_rows_alone(monkeypatch):
    lexicon = played_in_steps({}, device="cpu").lexicon
    expected = lexicon.as_stored()
    heads = lexicon.rows(False, False).heads.tensor.clone()
    monkeypatch.setattr(pools, "LARGE", 0)
    with monkeypatch.context() as patch:
        patch.setattr(cap, "granted", lambda *_: 0)
        lexicon.compact()
    assert torch.equal(lexicon.rows(False, False).heads.tensor, heads)
    lexicon.compact()
    assert not torch.equal(lexicon.rows(False, False).heads.tensor, heads)
    assert torch.equal(lexicon.as_stored(), expected)


@pytest.mark.parametrize(("reserved", "copied"), [(1 << 26, False), (0, True)])
def test_entries_grow_in_place_where_addresses_can_be_reserved(reserved, copied, monkeypatch):
    monkeypatch.setattr(pools, "LARGE", 0)
    monkeypatch.setattr(memory, "reservable", lambda _: reserved)
    simulation = gpusom.Simulation(small(CHANGES | {"game.transmission_noise": 1})).advance(10)
    before = entries_of(simulation)
    after = entries_of(simulation.advance(5000))
    assert len(after) > 10 * len(before)
    assert (after.data_ptr() != before.data_ptr()) == copied


def test_no_addresses_are_reserved_under_a_limit_on_them(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda _: (1 << 40, 1 << 40))
    assert memory.reservable(torch.device("cpu")) == 0


def test_numbers_widen_when_the_places_outgrow_them(monkeypatch):
    expected = played_in_steps({}, device="cpu")
    assert entries_of(expected).dtype == torch.int32
    monkeypatch.setattr(pools, "fitting", lambda places: packing.fitting(places << 19))
    found = played_in_steps({}, device="cpu")
    assert entries_of(found).dtype == torch.int64
    assert torch.equal(found.lexicon.as_stored(), expected.lexicon.as_stored())
