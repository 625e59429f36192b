"""A fit spends nothing on the maps that only a report would draw."""

import pytest
from support import small

import gpusom
from gpusom.sweeps import worker

pytest.importorskip("optuna")


def test_only_the_winner_of_a_fit_is_pictured(monkeypatch):
    pictured = []
    pictures_of = worker.pictures_of
    monkeypatch.setattr(worker, "pictures_of", lambda *given: pictured.append(given) or pictures_of(*given))
    found = gpusom.fit(small(), {"game.radius": (0, 3)}, "cs", trials=4, round_size=2, finalists=2)
    assert len(pictured) == 1
    assert found.result.point_maps["word"].tolist() == found.result.maps["word"].tolist()
