from pathlib import Path

import pytest
import torch
from plain_model import assert_equals_plain_model
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError
from gpusom.settings.registry import RULES
from gpusom.simulation.conformance import variants

EXAMPLE = str(Path(__file__).parents[1] / "examples/imitation.py")
ONE_OBJECT = {"game.rule": "minimal", "stimuli.topics": 1, "map": {"rows": 1, "cols": 1, "steps": 0}}


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule", [*(name for name in RULES if name not in ("learning", "memory")), EXAMPLE], ids=lambda rule: Path(rule).stem
)
def test_conformance(rule):
    assert_equals_plain_model(gpusom.Simulation(variants(rule, 500)), 500)
    assert gpusom.check_rule(rule, 60, ["python", "torch"]) == ["numba", "python", "torch"]


@pytest.mark.slow
def test_the_check_takes_in_a_gpu(cuda):
    assert gpusom.check_rule(EXAMPLE, 30) == ["numba", "python", "torch", "triton"]


@pytest.mark.slow
def test_the_check_catches_a_rule_that_depends_on_its_batch(tmp_path):
    (tmp_path / "bad.py").write_text(Path(EXAMPLE).read_text().replace("word, 1)", "word, 1 + world.run)"))
    with pytest.raises(GpusomError, match="alone than in a batch"):
        gpusom.check_rule(tmp_path / "bad.py")


@pytest.mark.parametrize(
    ("amount", "cause"),
    [
        ("0.5", "cannot take a float"),
        ("word / 2", "cannot take a float"),
        ("HALF", "cannot take a float"),
        ("OPENNESS", r"write setting\(world, NAME\)"),
        ("1 + OPENNESS", "a number is needed here, not a setting"),
        ("word.missing", "no attribute `missing`"),
    ],
)
def test_a_mistake_in_a_rule_is_named_with_its_line(tmp_path, amount, cause):
    source = Path(EXAMPLE).read_text().replace("word, 1)", f"word, {amount})") + "HALF = 0.5"
    (tmp_path / "mine.py").write_text(source)
    line = source[: source.index("add(world")].count("\n") + 1
    with pytest.raises(GpusomError, match=f"mine.py, line {line}: .*{cause}"):
        gpusom.run(small({"game.rule": tmp_path / "mine.py", "engine": "torch"}))


def test_a_rules_own_constants_may_have_any_name(tmp_path):
    (tmp_path / "mine.py").write_text(Path(EXAMPLE).read_text().replace("word, 1)", "word, OPTIONS)") + "OPTIONS = 7")
    simulation = gpusom.Simulation(small({"game.rule": tmp_path / "mine.py", "engine": "torch"})).advance(1)
    assert simulation.lexicon.entries()[:, 4].max() == 7


def test_a_rules_own_settings_fuse_in_a_sweep_and_are_stored(tmp_path):
    base = small({"game.rule": EXAMPLE, "population.network": "ring"})
    result = gpusom.sweep(base, {"game.own.openness": [0, 0.5, 1]}, out=tmp_path)
    assert result.summary["cs"][0] == 0 and result.summary["cs"].is_monotonic_increasing
    assert list(gpusom.load(tmp_path).plan.points) == list(result.plan.points)
    assert_same_tables(gpusom.load(tmp_path), result)
    for changes, cause in (({"game.own.opennes": 1}, "read by no rule"), ({"game.own.openness": 2}, "from 0 to 1")):
        with pytest.raises(GpusomError, match=cause):
            gpusom.run(base.replace(changes))


def test_loading_a_state_runs_no_rule_file(tmp_path):
    (tmp_path / "mine.py").write_text(Path(EXAMPLE).read_text())
    gpusom.Simulation(small({"game.rule": tmp_path / "mine.py"})).save(tmp_path / "state")
    (tmp_path / "mine.py").write_text("raise SystemExit")
    assert gpusom.Simulation.load(tmp_path / "state").lexicon.counts().shape == (4, 3, 96, 0)


def test_one_word_for_everything_wins_naming_games_but_not_guessing_games():
    cs = {}
    for distractors in (0, 1, 3):
        simulation = gpusom.Simulation(small({"repetitions": 100, "game.distractors": distractors}))
        simulation.lexicon.fill(
            torch.cartesian_prod(*map(torch.arange, (100, 3, 96)), torch.tensor([0]), torch.tensor([1]))
        )
        cs[distractors] = simulation.advance(100).cs.mean().item()
    assert cs == pytest.approx({0: 1, 1: 1 / 2, 3: 1 / 4}, abs=0.02)


@pytest.mark.parametrize(
    ("changes", "reference_runs", "games", "peak"),
    [
        ({"population.size": 10, "repetitions": 20_000}, 200_000, (87.5, 38), (19.65, 3.2)),
        ({"population.size": 100, "repetitions": 2000}, 20_000, (2492, 567), (401.1, 34)),
        (
            {"population.size": 64, "population.network": "ring", "repetitions": 200},
            1000,
            (91_900, 57_400),
            (85.5, 3.2),
        ),
        (
            {"population.size": 256, "population.network": "lattice", "repetitions": 200},
            1000,
            (83_300, 30_200),
            (436.7, 12.5),
        ),
    ],
)
def test_the_minimal_game_meets_reference_values(changes, reference_runs, games, peak):
    stop = {"game.stop_at_consensus": True, "games": 2_000_000}
    measured = gpusom.Simulation(small(ONE_OBJECT | stop | changes)).advance().measure(["consensus_game", "peak_words"])
    for values, (mean, deviation) in ((measured["consensus_game"], games), (measured["peak_words"], peak)):
        assert abs(values.mean() - mean) < 3 * (values.var() / len(values) + deviation**2 / reference_runs) ** 0.5


def test_stopping_at_consensus_freezes_a_run():
    base = small(ONE_OBJECT | {"population.size": 10, "repetitions": 8, "games": 78})
    stopped = gpusom.Simulation(base.replace({"game.stop_at_consensus": True})).advance(70).advance()
    games = gpusom.Simulation(base).advance().measure()["consensus_game"]
    assert games.isnan().any() and torch.equal(stopped.measure()["consensus_game"].nan_to_num(), games.nan_to_num())
    for run, game in enumerate(games.nan_to_num(78).int().tolist()):
        assert stopped.cs[run] == stopped.curves["cs"][run, -1] == gpusom.Simulation(base).advance(game).cs[run]


def test_a_run_without_consensus_is_not_averaged_in():
    result = gpusom.run(small(ONE_OBJECT | {"population.size": 10, "repetitions": 50, "games": 80}))
    reached = result.runs["consensus_game"].dropna()
    assert 0 < len(reached) < 50 and result.summary["consensus"][0] == len(reached) / 50
    assert result.summary["consensus_game"][0] == pytest.approx(reached.mean())


def test_an_own_setting_needs_only_one_rule_of_a_sweep_to_read_it():
    base = small({"game.own.openness": 0.5, "population.network": "ring"})
    result = gpusom.sweep(base, {"game.rule": [EXAMPLE, "likelihood"]})
    assert not result.failures and len(result.summary) == 2


@pytest.mark.parametrize(("rule", "reads_shares"), [("likelihood", True), ("inhibition", False), ("minimal", False)])
def test_shares_are_kept_up_only_for_a_rule_that_reads_them(rule, reads_shares):
    simulation = gpusom.Simulation(small({"game": {"rule": rule}}))
    assert simulation.games.launcher.batch().lexicon.has_leads == reads_shares
