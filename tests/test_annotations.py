"""A model's annotations, in each style that Python allows."""

import pytest

import gpusom
from gpusom import GpusomError

pytestmark = pytest.mark.slow

MODEL = """{future}
from typing import TYPE_CHECKING, NamedTuple

from gpusom.rules import Game

if TYPE_CHECKING:
    from gpusom.rules import World

type Number = int
type Result = Outcome


def play(world: World) -> {returned}:
    return Outcome(7, 0.5, True)


class Outcome(NamedTuple):
    speaker: Number
    gap: {gap}
    success: bool


game = Game(play=play, concepts=None)
"""
FUTURES = pytest.mark.parametrize("future", ["", "from __future__ import annotations"])


def experiment(folder, future, returned="Outcome", gap="float"):
    (folder / "model.py").write_text(MODEL.format(future=future, returned=returned, gap=gap))
    return {"game.kind": str(folder / "model.py"), "games": 2, "repetitions": 1}


@FUTURES
@pytest.mark.parametrize("returned", ["Outcome", "Result"])
def test_aliases_and_names_for_type_checkers(future, returned, tmp_path):
    games = gpusom.list_games(experiment(tmp_path, future, returned))
    assert games[["speaker", "gap", "success"]].values.tolist() == [[7, 0.5, True]] * 2


@FUTURES
@pytest.mark.parametrize("slip", [{"returned": "Outcom"}, {"gap": "flaot"}])
def test_a_misspelt_type_stops_only_the_listing(future, slip, tmp_path):
    settings = experiment(tmp_path, future, **slip)
    assert gpusom.run(settings).runs["cs"].tolist() == [1]
    with pytest.raises(GpusomError, match=rf"model\.py.*name '{next(iter(slip.values()))}' is not defined"):
        gpusom.list_games(settings)
