import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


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


def test_the_tutorial_prints_what_the_docs_show(example):
    printed = example("two_speakers.py")
    assert "blue teal" in printed and printed in (ROOT / "docs/autonomy.md").read_text()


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
