"""Fitting settings: what is found, what a round costs, and what survives a kill."""

import math
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError, Simulation
from gpusom.agents import concepts
from gpusom.agents.kept_maps import ENTRY_BYTES, KeptMaps
from gpusom.api.fitting import search
from gpusom.api.fitting.space import Choice, Interval, space_of

optuna = pytest.importorskip("optuna")
BASE = small({"measures.final": [], "repetitions": 2, "games": 100})
SPACE = {"game.transmission_noise": (0, 0.5), "game.radius": range(3), "game.ties": ["random", "oldest"]}


def fit(space=SPACE, loss="cs", experiment=BASE, **options):
    return gpusom.fit(experiment, space, loss, **{"trials": 12, "round_size": 4, "finalists": 2} | options)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.trials, other.trials, check_exact=True)
    pd.testing.assert_frame_equal(one.finalists, other.finalists, check_exact=True)
    assert (one.best, one.loss) == (other.best, other.loss)


@pytest.fixture
def batches(monkeypatch):
    """The runs of each simulation that is made."""
    made = []
    original = Simulation.__init__

    def noted(self, runs, *arguments, **options):
        made.append(runs)
        original(self, runs, *arguments, **options)

    monkeypatch.setattr(Simulation, "__init__", noted)
    return made


@pytest.fixture
def trained(monkeypatch):
    """How many runs' maps each call trains."""
    counts = []
    original = concepts._train

    def counted(runs, *arguments):
        counts.append(len(runs))
        return original(runs, *arguments)

    monkeypatch.setattr(concepts, "_train", counted)
    return counts


@pytest.mark.slow
def test_two_known_settings_are_recovered_from_a_curve():
    model = {"game.rule": "minimal", "games": 2000, "stimuli.topics": 8, "map.steps": 200, "measures.final": []}
    truth = {"game.beta": 0.3, "game.transmission_noise": 0.1}
    observed = gpusom.run(model | truth | {"seed": 7, "repetitions": 200}).curves["cs"]

    def misfit(trial):
        return np.sqrt(((trial.curves["cs"] - observed) ** 2).mean())

    space = {"game.beta": (0, 1), "game.transmission_noise": (0, 0.5)}
    found = gpusom.fit(model | {"repetitions": 20}, space, misfit, trials=200)
    assert found.best["game.beta"] == pytest.approx(0.3, abs=0.05)  # a twentieth of each interval
    assert found.best["game.transmission_noise"] == pytest.approx(0.1, abs=0.025)
    assert found.loss < 0.02


@pytest.mark.slow
def test_a_round_is_one_batch_and_maps_are_trained_once(batches, trained):
    found = fit(direction="maximize")
    assert [len(runs) for runs in batches] == [8, 8, 8, 16, 8]
    assert trained == [2, 8, 8]  # for the search, the finalists and the winner
    assert [sorted(set(runs.repetition.tolist())) for runs in batches[2:]] == [
        [0, 1],
        [*range(2, 10)],
        [*range(10, 18)],
    ]

    for row in found.trials.to_dict("records"):
        alone = gpusom.run(BASE.replace({key: row[key] for key in SPACE}))
        assert row["loss"] == row["cs"] == alone.summary["cs"][0]
    assert set(found.finalists["trial"]) == set(found.trials.drop_duplicates("loss").nlargest(2, "loss")["trial"])
    assert found.finalists["fresh_loss"].is_monotonic_decreasing
    assert found.best == {key: found.finalists[key][0] for key in SPACE}
    assert found.experiment == BASE.replace(found.best)
    fresh = gpusom.run(found.experiment.replace({"first_repetition": 10, "repetitions": 8}))
    assert_same_tables(found.result, fresh)
    assert found.loss == pytest.approx(fresh.summary["cs"][0])


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"population.generations": 2}, {"population.turnover": 30}])
def test_kept_maps_change_no_result(changes, trained):
    """Both replace maps in place, and the second sweep has some maps at hand and others not."""
    grids = [{"stimuli.noise": [0.2]}, {"stimuli.noise": [0.1, 0.2]}, {"stimuli.noise": [0.2, 0.1], "games": [90]}]
    expected = [gpusom.sweep(BASE.replace(changes), grid) for grid in grids]
    with KeptMaps(10**7).in_use():
        for grid, result in zip(grids, expected, strict=True):
            trained.clear()
            assert_same_tables(gpusom.sweep(BASE.replace(changes), grid), result)
    assert trained == []


def test_kept_maps_stay_within_their_bytes():
    kept = KeptMaps(2 * (400 + ENTRY_BYTES))
    for key in "abac":
        if kept.get(key) is None:
            kept.add(key, torch.zeros(100))
    kept.add("too large", torch.zeros(10_000))
    assert [key for key in ("a", "b", "c", "too large") if kept.get(key) is not None] == ["a", "c"]


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["tpe", "cmaes"])
def test_a_killed_or_extended_fit_ends_as_an_unbroken_one(sampler, tmp_path, batches, monkeypatch):
    monkeypatch.setattr(search, "BEST_SHOWN", 4)  # so that these few trials are abridged too
    monkeypatch.setattr(search, "OTHERS_SHOWN", 8)
    options = {"space": {"game.transmission_noise": (0, 0.5), "games": (50, 99)}, "sampler": sampler, "trials": 22}
    options["loss"] = lambda trial: trial.summary["cs"]
    unbroken = fit(**options)
    assert not fit(**options | {"trials": 4}, seed=1).trials.equals(unbroken.trials[:4])

    def killed(trial):
        if len(batches) > 9:
            raise KeyboardInterrupt
        return trial.summary["cs"]

    batches.clear()
    with pytest.raises(KeyboardInterrupt):
        fit(**options | {"loss": killed}, out=tmp_path)
    assert len(list(tmp_path.glob("rounds/*"))) == 2
    fit(**options | {"trials": 18}, out=tmp_path)
    batches.clear()
    extended = fit(**options, out=tmp_path)
    assert_same(extended, unbroken)
    assert sum(len(runs.points) for runs in batches if runs.repetition[0] == 0) == 3 + 4  # checked, and new
    assert len(pd.read_csv(tmp_path / "trials.csv")) == 22
    assert_same_tables(gpusom.load(extended.result.folder), unbroken.result)


@pytest.mark.slow
def test_a_folder_is_not_shared_with_another_fit(tmp_path):
    def off_by(target):
        return lambda trial: abs(trial.summary["cs"] - target)

    table = tmp_path / "table.csv"
    pd.DataFrame(np.random.default_rng(0).random((30, 3)), columns=list("xyz")).to_csv(table, index=False)
    experiment = BASE.replace({"stimuli": "table", "stimuli.path": table})
    first = {"experiment": experiment, "loss": off_by(0.5), "trials": 4, "out": tmp_path / "out"}
    fit(**first)
    stored = {file: file.read_bytes() for file in (tmp_path / "out").rglob("*.*")}
    others = {
        "its loss": {"loss": off_by(0.6)},
        "settings.games": {"experiment": experiment.replace({"games": 99})},
        "space.game.radius": {"space": SPACE | {"game.radius": range(4)}},
        "round_size": {"round_size": 5},
        "direction": {"direction": "maximize"},
    }
    for difference, changes in others.items():
        with pytest.raises(GpusomError, match=f"holds another fit, which differs in {difference}"):
            fit(**first | changes)
    with pytest.raises(GpusomError, match="is not an empty folder"):
        fit(**first | {"out": tmp_path})
    table.write_text(table.read_text() + "1,1,1\n")
    with pytest.raises(GpusomError, match="the content of"):
        fit(**first)
    assert stored == {file: file.read_bytes() for file in (tmp_path / "out").rglob("*.*")}


@pytest.mark.slow
def test_trials_that_fail_do_not_end_the_fit():
    def loss(trial):
        return math.nan if trial.settings.game.transmission_noise > 0.8 else trial.summary["cs"]

    space = {"game.first_score": (1, 15), "game.transmission_noise": (0, 1), "game.min_distance": [0.1, 0.2, 50]}
    experiment = BASE.replace({"game.distractors": 1})
    found = fit(space, loss, experiment, trials=30, round_size=10, sampler="random")
    table = found.trials
    invalid = table["game.first_score"] > 10
    refused = ~invalid & (table["game.min_distance"] == 50)
    undefined = ~invalid & ~refused & (table["game.transmission_noise"] > 0.8)
    for which, cause in ((invalid, "game.top_score"), (refused, "game.min_distance"), (undefined, "the loss is nan")):
        assert which.any() and table["failure"][which].str.contains(cause).all()
    assert table["loss"].isna().equals(invalid | refused | undefined)
    assert math.isfinite(found.loss)


def test_the_search_learns_to_avoid_failures():
    searcher = search.Search({"x": Interval(0, 1)}, "tpe", 0)
    for _ in range(4):
        asked = [values["x"] for values in searcher.ask(15)]
        searcher.tell([math.nan if x > 0.3 else x for x in asked])
    assert np.mean(np.array(asked) <= 0.3) > 0.7


@pytest.mark.slow
def test_a_loss_can_read_each_runs_curve():
    def spread(trial):
        last = trial.run_curves.query("game == 100")
        assert last["cs"].tolist() == trial.runs["cs"].tolist()
        return last["cs"].std()

    assert fit(loss=spread, experiment=BASE.replace({"measures.per_run": True})).loss > 0


@pytest.mark.slow
def test_a_run_without_a_value_is_not_left_out_of_the_loss():
    experiment = BASE.replace({"game.rule": "minimal", "stimuli.topics": 1, "repetitions": 20})
    table = fit({"games": [6, 500]}, "consensus_game", experiment).trials.groupby("games").first()
    assert table["consensus_game"][6] < table["consensus_game"][500]
    assert table["loss"].isna().tolist() == [True, False]


@pytest.mark.slow
def test_a_setting_that_only_some_trials_read_is_left_out_of_the_others():
    space = {"population.generations": [1, 2], "population.bottleneck": (1, 5)}
    found = fit(space, lambda trial: trial.settings.population.generations)
    assert found.trials["failure"].isna().all()
    assert found.experiment == BASE


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"space": {}}, "space must map"),
        ({"space": {"game.radus": (0, 1)}}, "did you mean game.radius"),
        ({"space": {"game.radius": (0, 99)}}, "game.radius must be a number from 0 to 32"),
        ({"space": {"game.radius": (2, 1)}}, "from low to high"),
        ({"space": {"game.radius": (0, 1, 2)}}, "put choices in a list"),
        ({"space": {"game.radius": (0, 1, "log")}}, "must start above 0"),
        ({"space": {"game.radius": 1}}, "needs a list of values"),
        ({"space": {"game.radius": {0, 1}}}, "no fixed order"),
        ({"space": {"game.ties": ("random", "oldest")}}, "list its choices"),
        ({"space": {"game.ties": ["random", "eldest"]}}, "game.ties must be random or oldest"),
        ({"space": {"games": (1.5, 9)}}, "a whole number"),
        ({"space": {"seed": (0, 9)}}, "seed cannot be fitted"),
        ({"space": {"game.objects": (2, 9)}}, "game.objects has no meaning"),
        ({"space": {"game.first_score": (11, 20)}}, "at most game.top_score"),
        ({"loss": "coherance"}, "coherance is not a measure"),
        ({"loss": "all"}, "not one measure"),
        ({"loss": 0.5}, "loss must be"),
        ({"trials": 0}, "trials must be"),
        ({"direction": "up"}, "minimize or maximize"),
        ({"sampler": "grid"}, "sampler must be"),
    ],
)
def test_bad_input_is_refused_before_any_work(changes, message, tmp_path, batches):
    with pytest.raises(GpusomError, match=message):
        fit(**changes, out=tmp_path / "out")
    assert not batches and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loss", "message"),
    [(lambda trial: trial.curves["cs"], "one number, not a Series"), (lambda trial: math.inf, "all of 12 trials")],
)
def test_a_loss_that_never_works_is_refused_and_leaves_the_folder_free(loss, message, tmp_path):
    with pytest.raises(GpusomError, match=message):
        fit(loss=loss, out=tmp_path)
    assert [file.name for file in tmp_path.glob("[!.]*")] == ["fit.yaml"]


def test_a_space_takes_ranges_arrays_and_optunas_distributions():
    given = {
        "games": optuna.distributions.IntDistribution(10, 1000, log=True),
        "game": {"radius": range(6, 0, -2), "beta": optuna.distributions.FloatDistribution(0, 1, step=0.05)},
        "stimuli.noise": np.array([0.1, 0.2]),
        "map": ["som", "gtm"],
    }
    space = space_of(given)
    assert space["games"] == Interval(10, 1000, log=True, step=1, whole=True)
    assert space["map.kind"] == Choice(["som", "gtm"])
    drawn = pd.DataFrame(search.Search(space, "random", 0).ask(200))
    assert set(drawn["game.radius"]) == {2, 4, 6}
    assert set(drawn["game.beta"]) == {k / 20 for k in range(21)}
    assert set(drawn["stimuli.noise"]) == {0.1, 0.2}


@pytest.mark.parametrize("version", [None, "2.10.1"])
def test_a_missing_or_old_optuna_is_named(version, monkeypatch):
    monkeypatch.delitem(sys.modules, search.__name__)
    monkeypatch.setattr(optuna, "__version__", version)
    monkeypatch.setitem(sys.modules, "optuna", optuna if version else None)
    with pytest.raises(GpusomError, match=r"needs Optuna 5.*\[fit\]"):
        fit()


def test_trials_that_only_end_alike_are_all_finalists():
    space = {"population.size": [2, 3, 4]}
    easy = BASE.replace({"game.rule": "minimal", "stimuli.topics": 8, "games": 3000, "measures.times": 100})
    found = fit(space, experiment=easy, direction="maximize", sampler="random", trials=20, finalists=3)
    assert (found.trials["loss"] == 1).all() and sorted(found.finalists["population.size"]) == [2, 3, 4]


def test_a_fit_says_which_way_it_went():
    assert "for the lowest cs:" in repr(fit(trials=2))
    assert "for the highest loss:" in repr(fit(loss=lambda trial: 1, direction="maximize", trials=2))


def test_loading_a_fits_folder_points_to_the_winners(tmp_path):
    found = fit(out=tmp_path)
    with pytest.raises(GpusomError, match=f"though .*{found.result.folder.name} does"):
        gpusom.load(tmp_path)
