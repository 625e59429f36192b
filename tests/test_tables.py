import numpy as np
import pandas as pd
import pytest
import torch
from plotly.offline import get_plotlyjs
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError
from gpusom.io import held_data
from gpusom.settings import Stimuli
from gpusom.stimuli import stimulus_set_of

RANDOM = np.random.default_rng(0)
LABELS = ["<b>", "=1+1", "$x^$", "Grün", "NA"]
CLEAN = pd.DataFrame(
    {"Länge": RANDOM.random(40).round(2), "mass": RANDOM.normal(5000, 900, 40).round(1), "label": LABELS * 8}
)
TEXT = CLEAN.to_csv(index=False)


def read(path, **settings):
    return stimulus_set_of(Stimuli(kind="table", path=path, **settings))


def saved(encoding="utf-8", before="", **options):
    return lambda path: path.write_bytes((before + CLEAN.to_csv(**{"index": False} | options)).encode(encoding))


def as_workbook(path):
    with pd.ExcelWriter(path) as book:
        CLEAN.to_excel(book, startrow=2, startcol=1)
        book.sheets["Sheet1"]["B1"] = "Measurements"
        for cell in book.sheets["Sheet1"]["E"][2:]:
            cell.data_type = "s"  # text, not a formula


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", saved(sep=";", decimal=",")),
        ("a.csv", saved(decimal=",")),
        ("a.csv", saved("utf-8-sig", lineterminator="\r\n")),
        ("a.csv", saved("cp1252", sep=";")),
        ("a.txt", saved("utf-16", sep="\t")),
        ("a.csv", saved(before="Measurements, spring\n\n")),
        ("a.csv", saved(before="Measurements;;\n;;\n", sep=";", decimal=",")),
        ("a.csv", saved(before="sep=;\n", sep=";")),
        ("a.csv", saved(lineterminator="\n\n")),
        ("a.csv", saved(lineterminator="\r")),
        ("a.csv", saved(index=True)),
        ("a.csv", saved(quoting=1)),
        ("a.CSV", lambda path: path.write_text(TEXT.replace("label", " LABEL ") + ",,\n \n")),
        ("a.csv", lambda path: CLEAN.assign(note="a, b").rename_axis("specimen").to_csv(path)),
        ("a.xlsx", as_workbook),
        ("a.parquet", CLEAN.to_parquet),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, write):
    (tmp_path / "clean.csv").write_text(TEXT)
    write(tmp_path / name)
    clean = read(tmp_path / "clean.csv")
    found = read(tmp_path / name)
    assert torch.equal(found.table, clean.table) and torch.equal(found.labels, clean.labels)
    assert found.names == sorted(LABELS) and found.table.shape == (40, 2)


def test_bare_numbers_in_any_form(tmp_path):
    values = CLEAN.iloc[:, :2].to_numpy()
    np.save(tmp_path / "a.npy", values)
    np.savetxt(tmp_path / "a.txt", values, header="a b")
    pd.DataFrame(values).to_csv(tmp_path / "a.csv", index=False)
    expected = stimulus_set_of(small().replace({"stimuli": torch.tensor(values)}).stimuli).table
    assert all(torch.equal(read(tmp_path / name).table, expected) for name in ("a.npy", "a.txt", "a.csv"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows|columns of numbers"),
        ("a,b\n1,2\n3,4\n", "too few rows"),
        ("a,b\n" + "5,2\n" * 9 + "5,\n", "column 'b', data row 10, is missing"),
        ("a,b\n" + "5,2\n" * 9 + "5,two\n", "'two' in column 'b'"),
        ("a,b\n" + "5,2\n" * 9 + "5,2,3\n", "'5,2,3' has 3 cells"),
        ("a;b\n" + "5;1,234\n" * 9, "decimals or thousands"),
        ("a;b\n" + "5.5;1,5\n" * 9, "decimals or thousands"),
        ("a;b\n" + "5;1.234,5\n" * 9, "not a plain number"),
        ("a;b\n" + "5;12%\n" * 9, "not a plain number"),
        ("a,label\n" + "5,x\n" * 9 + "5,\n", "column 'label', data row 10, is missing"),
        ("a,frequency\n" + "5,-1\n" * 9, "negative"),
        ("r,g,b\n" + "5,300,1\n" * 9, "whole numbers to 255"),
    ],
)
def test_bad_tables_are_refused_before_any_work(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(GpusomError, match=cause):
        gpusom.run(small({"stimuli": "table", "stimuli.path": tmp_path / "a.csv"}), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_rows_with_gaps_can_be_dropped(tmp_path):
    (tmp_path / "clean.csv").write_text(TEXT)
    (tmp_path / "a.csv").write_text(TEXT + ",7,NA\nn/a,7,other\n1,7,\n")
    assert torch.equal(read(tmp_path / "a.csv", missing="drop").table, read(tmp_path / "clean.csv").table)


def test_no_feature_swamps_another():
    def run(table):
        return gpusom.run(small().replace({"stimuli": table}))

    result = run(CLEAN)
    assert result.runs.equals(run(CLEAN.assign(mass=CLEAN["mass"] * 1024)).runs)
    assert result.maps["weight_mass"].between(2000, 8000).all()


def test_frequencies_weigh_training_and_topics():
    table = pd.DataFrame(
        {"x": np.arange(200.0) + 5, "frequency": [9] * 100 + [1] * 99 + [0], "label": [0] * 100 + [1] * 100}
    )
    one_node = {"rows": 1, "cols": 1, "rate_start": 1, "rate_end": 1, "steps": 1}
    simulation = gpusom.Simulation(
        small({"map": one_node, "repetitions": 50, "population.size": 60}).replace({"stimuli": table})
    )
    assert simulation.categories.float().mean() == pytest.approx(0.1, abs=0.02)
    assert (simulation.weights > 0.5).float().mean() == pytest.approx(0.1, abs=0.02)
    assert all(torch.cdist(w[:, 0], t).min() > 1e-3 for w, t in zip(simulation.weights, simulation.topics, strict=True))


def test_an_array_is_stored_with_its_result(tmp_path, monkeypatch):
    experiment = small().replace({"stimuli": CLEAN})
    result = gpusom.run(experiment, out=tmp_path / "a")
    assert set(gpusom.list_games(experiment)["category"]) <= set(LABELS)
    monkeypatch.setattr(held_data, "_held", {})
    assert_same_tables(gpusom.run(gpusom.load(tmp_path / "a").plan.base, out=tmp_path / "b"), result)


def test_given_words_stay_text_in_the_report(tmp_path):
    pd.DataFrame({"agent": [0, 1, 1], "word": LABELS[:3], "r": [0, 1, 0], "g": 1, "b": 0}).to_csv(tmp_path / "<b>.csv")
    result = gpusom.run(small({"population.lexicon": tmp_path / "<b>.csv", "games": 1}), out=tmp_path / "out")
    assert set(LABELS[:3]) <= set(result.maps["word"])
    assert "<b>" not in (tmp_path / "out/report.html").read_text().replace(get_plotlyjs(), "")


@pytest.mark.parametrize(
    ("changes", "text", "stimulus"),
    [
        ({"stimuli": CLEAN}, "mass,Länge\n0,big,7000,0.1", [0.1, 7000]),
        ({"stimuli.space": "lab"}, "Blue,Green,Red\n0,red,0,51,255", [1, 0.2, 0]),
    ],
)
def test_a_given_lexicon_is_read_by_name_and_in_the_users_units(tmp_path, changes, text, stimulus):
    (tmp_path / "words.csv").write_text(f"agent,word,{text}", "utf-8")
    experiment = small({"population.lexicon": tmp_path / "words.csv"}).replace(changes)
    simulation = gpusom.Simulation(experiment)
    assert simulation.lexicon.entries()[0, 2] == gpusom.bmu(simulation.weights[0, 0], simulation.as_seen(stimulus))
    (tmp_path / "words.csv").write_text("agent,word,x,y\n0,a,1,1")
    with pytest.raises(GpusomError, match="needs the columns"):
        gpusom.Simulation(experiment)


def test_arrays_can_be_swept():
    result = gpusom.sweep(small(), {"stimuli": [CLEAN, CLEAN[:20], "corners"]})
    assert list(result.summary["stimuli"]) == ["array 1 (40)", "array 2 (20)", "corners"]


def test_words_are_glossed_by_label_and_in_the_tables_units():
    vowels = pd.DataFrame({"f1": [300, 800] * 20, "share": [2300, 1200] * 20, "label": ["i", "a"] * 20})
    table = (
        gpusom.Simulation(small({"stimuli": vowels, "game.rule": "inhibition"})).advance().gloss().set_index("gloss")
    )
    assert table["f1"].round().to_dict() == {"i": 300, "a": 800} and table["share"].sum() == pytest.approx(1)
    assert table["share (feature)"].round().to_dict() == {"i": 2300, "a": 1200}
