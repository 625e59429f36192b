import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SMALL_ARGUMENTS, assert_same_tables, interrupt_chunk, small

import gpusom
from gpusom.cli import console
from gpusom.cli.main import main
from gpusom.settings.design import Design

CLEAN = pd.DataFrame(
    {
        "stimuli.noise": [0.25, 0.05, 0.25, 0.1],
        "map.steps": [100, 50, 100, 70],
        "game.ties": ["oldest", "random", "oldest", "random"],
        "map.torus": [True, False, True, False],
    }
)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plan_of_command(monkeypatch):
    plans = []
    monkeypatch.setattr(console, "carry_out", lambda plan, *_: plans.append(plan))

    def plan(text, *arguments):
        Path("design.csv").write_text(text)
        main(["run", "points=design.csv", *arguments])
        return plans.pop()

    return plan


def test_each_row_is_a_point_in_its_place_with_the_results_that_it_has_alone():
    result = gpusom.sweep(small(), points=CLEAN.set_axis([7, 3, 3, 0]))
    pd.testing.assert_frame_equal(result.summary[list(CLEAN)], CLEAN)
    for point, row in enumerate(CLEAN.to_dict("records")):
        alone = gpusom.run(small(row)).runs.drop(columns="point")
        found = result.runs[result.runs["point"] == point].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[list(alone)], alone, check_exact=True)


@pytest.mark.parametrize(
    "given",
    [
        CLEAN.astype({"map.steps": "float32", "map.torus": "int8", "game.ties": "category"}),
        CLEAN.astype({"map.steps": "uint8", "map.torus": float}),
        CLEAN.convert_dtypes(),
        CLEAN.astype(str),
        CLEAN.astype(object),
        CLEAN.to_dict("records"),
    ],
)
def test_the_types_of_the_columns_do_not_matter(given):
    assert Design.of(given).plan(small()).to_dict() == Design.of(CLEAN).plan(small()).to_dict()


R_TABLE = '"stimuli.noise" "map.steps" "game.ties" "map.torus"\n' + "".join(
    f'"{k + 1}" {a} {b} "{c}" {str(d).upper()}\n' for k, (a, b, c, d) in enumerate(CLEAN.to_numpy())
)
SAVED = {
    "plain.csv": lambda name: CLEAN.to_csv(name, index=False),
    "indexed.csv": CLEAN.to_csv,
    "german.csv": lambda name: CLEAN.to_csv(name, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "unicode.txt": lambda name: CLEAN.to_csv(name, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n"),
    "aligned.txt": lambda name: Path(name).write_text(CLEAN.to_string(index=False)),
    "r.txt": lambda name: Path(name).write_text(R_TABLE),
    "packed.csv.gz": CLEAN.to_csv,
    "typed.parquet": CLEAN.to_parquet,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_points_of_the_frame(name):
    SAVED[name](name)
    assert Design.of(name).rows == CLEAN.to_dict("records")


def test_numpy_files_keep_every_bit_and_seeds_every_digit():
    values = np.random.default_rng(0).random((20, 2))
    np.savetxt("numpy.txt", values, header="stimuli.noise game.beta")
    assert [list(row.values()) for row in Design.of("numpy.txt").rows] == values.tolist()
    Path("seeds.csv").write_text(f"seed,game.memory,stimuli.split\n{2**63 - 1},,none\n1e3,4.0,none\n")
    points = Design.of("seeds.csv").plan(small()).points
    assert [(point.seed, point.game.memory) for point in points] == [(2**63 - 1, None), (1000, 4)]


def test_only_names_that_users_choose_keep_their_case():
    Path("design.csv").write_text("Games,game.own.Rate,N\n10,0.5,3\n")
    assert Design.of("design.csv", ["N"]).rows == [{"games": 10, "game.own.Rate": 0.5, "N": 3}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("games,game.radius\n10,1\n10.5,1\n", "design.csv, row 2: games must be a whole number"),
        ("games,game.radius\n10,1\n10,\n", "design.csv, row 2: game.radius must be a number"),
        ("games,game.radius\n10,1\n10,2\n10,wide\n", "'wide' in column 'game.radius', row 3"),
        ("games,game.first_score\n10,1\n10,11\n", "row 2: game.first_score must be at most game.top_score"),
        ("games,game.raduis\n10,1\n", "the column game.raduis is not a setting: did you mean game.radius"),
        ("10,1\n20,2\n", "needs a header"),
        ("games,game.radius\n", "has no rows"),
        ("games,device\n10,cpu\n", "device cannot be a column"),
        ("map,map.kind\nsom,gtm\n", "two columns for map.kind"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(text, message):
    Path("design.csv").write_text(text)
    with pytest.raises(gpusom.GpusomError, match=re.escape(message)):
        gpusom.sweep(small(), points="design.csv", out="out")
    assert not Path("out").exists()


def test_a_bad_frame_is_refused_by_its_index():
    with pytest.raises(gpusom.GpusomError, match=r"points, row b: stimuli\.noise must be"):
        gpusom.sweep(small(), points=pd.DataFrame({"stimuli.noise": [0.1, np.nan]}, ["a", "b"]))
    with pytest.raises(gpusom.GpusomError, match="points must be a data frame"):
        gpusom.sweep(small(), points=np.zeros((2, 2)))
    with pytest.raises(gpusom.GpusomError, match=r"map\.steps is a column of points"):
        gpusom.sweep(small(), {"map.steps": [1, 2]}, points=CLEAN)


def test_each_row_is_crossed_with_a_grid(plan_of_command):
    wanted = {"game.beta": [0.5, 0.5, 0.25, 0.25], "game.radius": [0, 2, 0, 2]}
    assert plan_of_command("game.beta\n0.5\n0.25\n", "game.radius=0,2").swept == wanted
    assert Design.of("design.csv").plan(small(), [{"game.radius": [0, 2]}]).swept == wanted


def test_a_column_can_be_a_variable(plan_of_command):
    plan = plan_of_command("side,games\n6,10\n4,20\n", "map.rows=${side}")
    assert [(point.map.rows, point.games) for point in plan.points] == [(6, 10), (4, 20)]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("games\n10\n20\n", ["games=5"], "games is a column of design.csv"),
        ("games\n10\n0\n", ["game.radius=0,1"], "design.csv, row 2: games must be"),
        ("games,game\n10,category\n", [], "name the column game.kind"),
        ("games,stimuli.path\n10,${oc.env:HOME}\n", [], "row 1: stimuli.path must be a value"),
    ],
)
def test_the_command_refuses(text, arguments, message, plan_of_command, capsys):
    with pytest.raises(SystemExit):
        plan_of_command(text, *arguments)
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_design_goes_on_after_its_file_is_gone(monkeypatch):
    design = CLEAN[["stimuli.noise", "game.ties"]]
    design.to_csv("design.csv")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        interrupt_chunk(3, patch)
        main(["run", "points=design.csv", *SMALL_ARGUMENTS, "checkpoint_seconds=0", "out=out"])
    Path("design.csv").unlink()
    main(["repeat", "out", "out=out"])
    assert_same_tables(gpusom.load("out"), gpusom.sweep(small(), points=design))


def test_settings_in_a_frames_index_are_columns(tmp_path):
    frame = pd.DataFrame({"game.radius": [0, 2], "seed": [3, 4], "games": [10, 20]})
    assert Design.of(frame.set_index(["game.radius", "seed"])).rows == frame.to_dict("records")
    frame.set_index("seed").to_parquet(tmp_path / "points.parquet")
    assert Design.of(tmp_path / "points.parquet").rows == frame.to_dict("records")
    assert Design.of(frame.set_index("seed", drop=False)).rows == frame.to_dict("records")
    assert Design.of(frame.rename_axis("sample")).rows == frame.to_dict("records")


def test_a_point_that_may_group_thousands_is_refused_unless_other_numbers_tell(tmp_path):
    path = tmp_path / "design.csv"
    path.write_text("games;seed\n1.000;1\n10.000;2\n")
    with pytest.raises(gpusom.GpusomError, match=r"games=1\.000 may mark decimals or thousands"):
        Design.of(path)
    path.write_text("games,stimuli.noise\n1.000,0.100\n10.000,0.200\n")
    assert [row["games"] for row in Design.of(path).rows] == [1, 10]
