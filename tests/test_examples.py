import ast
import re
import runpy
from pathlib import Path

import pytest

import gpusom
from gpusom import rules

ROOT = Path(__file__).parents[1]
MODELS = ["delta_rule", "imitation", "rewiring", "two_words"]


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name))
        return capsys.readouterr().out

    return run


def means(printed):
    return {name: float(value) for name, value in re.findall(r"(.+): ([\d.]+) ±", printed)}


@pytest.mark.slow
def test_the_tutorial_prints_what_the_docs_show(example):
    printed = example("two_speakers.py")
    assert "blue teal" in printed and printed in (ROOT / "docs/autonomy.md").read_text()


@pytest.mark.slow
def test_nouns_and_verbs_separate(example, tmp_path):
    found = means(example("word_map.py"))
    assert found["purity"] > 0.9 > 0.7 > found["shuffled"]
    (tmp_path / "word_map.png").unlink()
    example("word_map.py", ROOT / "LICENSE")
    assert (tmp_path / "word_map.png").exists()


def test_unseen_prototypes_are_named_best(example, tmp_path):
    found = means(example("schyns.py"))
    assert found["unseen prototypes"] > found["seen exemplars"] + 0.02 > found["new exemplars"]
    assert (tmp_path / "schyns.png").exists()


def model(name):
    return str(ROOT / "examples" / f"{name}.py")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_a_page_of_public_names(name):
    source = Path(model(name)).read_text()
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    assert len(source.splitlines()) < 80
    assert source.startswith('"""gpusom run ')
    assert {node.module for node in imports} <= {"gpusom", "gpusom.rules", "typing"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["delta_rule", "rewiring", "two_words"])
def test_a_model_plays_the_same_games_however_it_is_run(name):
    settings = {"stimuli.domains": ["size"]} if name == "two_words" else {}
    assert rules.check_rule(model(name), games=60, settings=settings)[:3] == ["numba", "python", "torch"]


@pytest.mark.slow
def test_the_delta_rule_leads_to_agreement_only_if_agents_learn_and_choose_coldly():
    settings = {"game.rule": model("delta_rule"), "map.rows": 4, "map.cols": 4, "map.steps": 1000}
    grid = {"game.own.rate": [0.2, 0], "game.own.temperature": [0.05, 1]}
    cold, *controls = gpusom.sweep(settings, grid).summary["coherence"]
    assert cold > 0.7
    assert max(controls) < 0.1


@pytest.mark.slow
def test_rewiring_ends_failure_before_there_is_one_word():
    settings = {"game.rule": model("rewiring"), "population.size": 60, "stimuli.topics": 1, "map.steps": 0}
    settings |= {"games": 50_000, "game.own.links": 1}
    fixed, rewired = gpusom.sweep(settings, {"game.own.rewiring": [0, 1]}).summary.to_dict("records")
    assert fixed["cs"] < 0.8
    assert rewired["cs"] > 0.99
    assert rewired["coherence"] < 0.9


@pytest.mark.slow
def test_word_order_keeps_colour_words_and_size_words_apart():
    settings = {"game.kind": model("two_words"), "stimuli.domains": ["size"], "map.steps": 1000, "games": 30_000}

    def words_for_both(swapping):
        simulation = gpusom.Simulation(settings | {"game.own.swapping": swapping}).advance()
        assert simulation.cs.mean() > 0.7
        colours, sizes = simulation.names().flatten(0, 1).chunk(2, -1)
        return sum(len(set(a.tolist()) & set(b.tolist()) - {-1}) for a, b in zip(colours, sizes, strict=True))

    assert words_for_both(0) == 0
    assert words_for_both(0.5) > 20
    with pytest.raises(gpusom.GpusomError, match="this game needs"):
        gpusom.run(settings | {"stimuli.domains": []})
