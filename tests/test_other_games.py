"""What the category, adaptive and objects games have in common, and the interface that they are written with."""

import importlib
import inspect
import re
from pathlib import Path

import pandas as pd
import pytest
import torch
from support import assert_same_tables, public_data

import gpusom
from gpusom import GpusomError, rules
from gpusom.cli import console
from gpusom.cli.main import main
from gpusom.reports.figures import exhibits

GAMES = ["category", "adaptive", "objects"]
each_game = pytest.mark.parametrize("game", GAMES)


def small(game, changes=None):
    return {"game": game, "population.size": 6, "repetitions": 2, "games": 600, "device": "cpu"} | (changes or {})


def module_of(game):
    return importlib.import_module(f"gpusom.games.{game}")


@pytest.mark.slow
@each_game
def test_a_game_conforms_on_python_and_torch(game):
    assert rules.check_rule(game, 100, ["python", "torch"]) == ["numba", "python", "torch"]


@pytest.mark.slow
@each_game
def test_a_game_conforms_on_triton(game, cuda):
    assert rules.check_rule(game, 100, ["triton"]) == ["numba", "triton"]


@pytest.mark.slow
@each_game
def test_a_copy_that_imports_only_public_names_plays_the_same_games(game, tmp_path):
    """A user's file is compiled with every index checked, so this also shows that none strays as the arrays grow."""
    source = re.sub(r"from gpusom[\w.]* import", "from gpusom.rules import", inspect.getsource(module_of(game)))
    (tmp_path / "copy_of_game.py").write_text(source)
    changes = {"population.size": 20, "games": 4000, "population.turnover": 1500}
    changes |= {"game.topic_choice": "laps", "population.committed": 0.1} if game == "objects" else {}
    ours = gpusom.run(small(game, changes))
    theirs = gpusom.run(small(str(tmp_path / "copy_of_game.py"), changes))
    assert_same_tables(ours, theirs)
    pd.testing.assert_frame_equal(ours.pictures, theirs.pictures)


@each_game
def test_a_saved_game_plays_on_as_if_it_had_never_stopped(game, tmp_path):
    whole = gpusom.Simulation(small(game)).advance()
    gpusom.Simulation(small(game)).advance(50).save(tmp_path / "state")
    resumed = gpusom.Simulation.load(tmp_path / "state").advance()
    torch.testing.assert_close(resumed.measure(), whole.measure(), rtol=0, atol=0, equal_nan=True)
    assert torch.equal(resumed.curves["cs"], whole.curves["cs"])


@each_game
def test_listed_games_keep_to_the_network_and_give_the_runs_cs(game):
    settings = small(game, {"population.network": "ring"})
    games = gpusom.list_games(settings, 1)
    assert set((games["speaker"] - games["hearer"]) % 6) == {1, 5}
    assert games["success"].tail(100).mean() == gpusom.Simulation(settings).advance().cs[1]
    assert games.loc[games["success"], "said"].str.fullmatch("[a-z]{4,}").all()


@pytest.mark.parametrize(("game", "held"), [("category", "cuts"), ("adaptive", "units"), ("objects", "sizes")])
def test_a_newcomer_knows_nothing(game, held):
    simulation = gpusom.Simulation(small(game, {"population.turnover": 500})).advance(500)
    assert simulation.array(held)[:, 0].flatten(0).sum() > 6
    assert simulation.advance(1).array(held)[:, 0].flatten(0).sum() <= 4


IGNORED = {
    "map.rows": 3,
    "map.kind": "gtm",
    "game.rule": "minimal",
    "game.radius": 2,
    "game.distractors": 2,
    "game.transmission_noise": 0.1,
    "game.memory": 3,
    "population.languages": 2,
    "population.laymen": 0.5,
    "population.maps": "shared",
    "stimuli.topics": 5,
    "stimuli.colour_blind": 0.5,
    "channels.rate": 0.5,
}


@pytest.mark.parametrize(
    ("game", "key", "value"),
    [
        *((game, key, value) for game in GAMES for key, value in IGNORED.items()),
        *((game, "game.objects", 5) for game in ("naming", "category", "adaptive")),
        *((game, "population.committed", 0.5) for game in ("category", "adaptive")),
        *((game, "stimuli.kind", "uniform") for game in ("category", "objects")),
        ("objects", "game.min_distance", 0.1),
        ("category", "game.min_distance", 1),
        ("adaptive", "game.min_distance", 500),
        ("adaptive", "stimuli.space", "rgb"),
        ("category", "game.stop_at_consensus", True),
    ],
)
def test_a_setting_without_meaning_is_refused_by_name(game, key, value):
    with pytest.raises(GpusomError, match=key):
        gpusom.Simulation(small(game, {key: value}))


def test_a_setting_that_one_game_of_a_sweep_ignores_is_refused():
    with pytest.raises(GpusomError, match=r"game\.transmission_noise has no meaning in game=category"):
        gpusom.sweep({"game.transmission_noise": 0.1}, {"game": ["naming", "category"]})


def test_a_users_game_can_say_only_that_it_reads_real_settings(tmp_path):
    (tmp_path / "typo.py").write_text("from gpusom.rules import Game\ngame = Game(None, reads=['game.radios'])\n")
    with pytest.raises(GpusomError, match=r"game\.radios, which is not a setting"):
        gpusom.Simulation({"game": str(tmp_path / "typo.py")})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [{"game.kind": "naming"}]),
        ("game={rule:minimal}", [{"game.kind": "naming", "game.rule": "minimal"}]),
        ("game=category game.min_distance=0.02", [{"game.kind": "category", "game.min_distance": 0.02}]),
        ("game.kind=category", [{"game.kind": "category"}]),
        (
            "game=objects game.objects=40 game.words=40 game.topic_choice=laps game.memory=2",
            [{"game.kind": "objects", "game.memory": 2, "game.stop_at_consensus": True}],
        ),
        ("game=adaptive,objects", [{"game.stop_at_consensus": False}, {"game.stop_at_consensus": True}]),
    ],
)
def test_the_command_chooses_a_game_as_a_config_group(line, expected, monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))
    main(["run", *line.split()])
    for point, values in zip(plans[0].points, expected, strict=True):
        assert {key: point[key] for key in values} == values


@pytest.mark.slow
def test_one_sweep_compares_the_games_and_its_report_draws_them_from_stored_data(tmp_path, monkeypatch):
    result = gpusom.sweep(small("naming"), {"game": ["naming", *GAMES]}, out=tmp_path / "out")
    assert result.summary["linguistic_categories"].notna().tolist() == [False, True, False, False]
    assert result.summary["perceptual_categories"].notna().tolist() == [False, True, True, False]
    assert result.curves["game.kind"].unique().tolist() == ["naming", *GAMES]
    assert Path(tmp_path, "out/figures/learnt_3.png").exists()

    simulation = gpusom.Simulation(small("category")).advance()
    tiles = result.pictures.query("point == 1 and agent == 2")
    count = int(simulation.array("cuts")[0, 2]) + 1
    assert tiles["left"].tolist() == simulation.array("starts")[0, 2, :count].tolist()
    assert tiles["word"].tolist() == gpusom.spell(simulation.array("words")[0, 2, :count, 0])

    monkeypatch.setattr(gpusom.Simulation, "advance", None)
    loaded = gpusom.load(tmp_path / "out")
    pd.testing.assert_frame_equal(loaded.pictures, result.pictures)
    drawn = {name: figure for name, _, figure in exhibits(loaded.showing(["cs"])) if name.startswith("learnt")}
    shapes = [len(figure.axes[0].collections[0].get_paths()) for figure in drawn.values()]
    assert shapes == result.pictures.groupby("point").size().tolist() and len(shapes) == 3


@each_game
def test_there_is_a_picture_after_a_single_game(game):
    result = gpusom.run(small(game, {"games": 1}))
    assert "learnt_0" in [exhibit.name for exhibit in exhibits(result.showing([]))]


def test_map_agents_who_learnt_from_a_lab_table_see_the_survey_in_lab():
    table = {"stimuli": "table", "stimuli.path": public_data("munsell/chips_635.csv"), "map.steps": 500}
    surveys = [
        gpusom.Simulation(small("naming", table | {"stimuli.space": space})).advance().take_survey(public_data("wcs"))
        for space in ("auto", "lab")
    ]
    pd.testing.assert_frame_equal(*surveys)


@pytest.mark.slow
@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize(("job", "shape"), [("category", "10x500x20"), ("adaptive", "4x500x20"), ("objects", "6x5x40")])
def test_a_game_agrees_with_its_plain_model_in_the_benchmark(job, shape, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gpusom.bench.limit.ROUNDS", 1000)
    main(["bench", job, "--shape", shape, "--device", "cpu", "--out", str(tmp_path)])
    assert re.search("plain Python .* yes: ", capsys.readouterr().out)
