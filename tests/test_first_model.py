"""What trips somebody who writes a first model."""

import pytest
from support import small

import gpusom
from gpusom import GpusomError

THREE_PLAYERS = """
from typing import NamedTuple
from gpusom.rules import Game, draw_hearer, draw_speaker

class Outcome(NamedTuple):
    sender: int
    first: int
    second: int
    success: bool

def play(world) -> Outcome:
    sender = draw_speaker(world)
    first = draw_hearer(world, sender)
    second = draw_hearer(world, sender, 1)
    return Outcome(sender, first, second, first == second)

game = Game(play)
"""


def model(tmp_path, source, changes=None):
    (tmp_path / "mine.py").write_text(source)
    return small({"game.kind": tmp_path / "mine.py", "engine": "python"} | (changes or {}))


@pytest.mark.parametrize(
    ("network", "chance"), [({}, 1 / 5), ({"network": "ring"}, 1 / 2), ({"network": "communities", "mixing": 0}, 1 / 2)]
)
def test_a_further_hearer_is_drawn_independently(tmp_path, network, chance):
    games = gpusom.list_games(model(tmp_path, THREE_PLAYERS, {"population": {"size": 6, **network}, "games": 2000}))
    assert games["success"].mean() == pytest.approx(chance, abs=0.04)
    assert (games["second"] != games["sender"]).all()


def test_a_folder_in_which_everything_failed_takes_the_mended_model(tmp_path):
    out = tmp_path / "out"
    with pytest.raises(GpusomError, match="line"):
        gpusom.run(model(tmp_path, THREE_PLAYERS.replace("sender, 1)", "sender, one)")), out=out)
    assert gpusom.run(model(tmp_path, THREE_PLAYERS), out=out).runs["cs"].notna().all()
    with pytest.raises(GpusomError, match="holds another experiment"):
        gpusom.run(model(tmp_path, THREE_PLAYERS + "\n# edited"), out=out)
