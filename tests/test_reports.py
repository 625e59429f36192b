"""What TensorBoard and the report show."""

import base64
import io
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SMALL_ARGUMENTS, public_data, small
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_ndarray

import gpusom
from gpusom.cli.main import main
from gpusom.reports import tensorboard as events
from gpusom.reports.page_data import data_of
from gpusom.settings.plan import Plan, Study
from gpusom.sweeps import sizing


def tensorboard(out):
    """What its server holds. `Reload` is what that calls every few seconds."""
    return EventMultiplexer(tensor_size_guidance={"scalars": 0}).AddRunsFromDirectory(str(out / "tensorboard")).Reload()


def test_the_live_curve_never_joins_two_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "batch_size", lambda *_, **__: 4)
    result = gpusom.sweep(small(), {"games": [300, 6000]}, out=tmp_path)
    live = tensorboard(tmp_path).Tensors("live-0", "live/cs")
    last = result.curves.query("games == 6000")
    assert [event.step for event in live] == [0, *last["game"]]
    assert [make_ndarray(event.tensor_proto) for event in live] == pytest.approx([0, *last["cs"]])


@pytest.mark.slow
def test_a_running_tensorboard_shows_the_figures_of_a_new_report(tmp_path):
    main(["run", *SMALL_ARGUMENTS, "measures.curves=[coherence]", f"out={tmp_path}"])
    running = tensorboard(tmp_path)
    old = (tmp_path / "figures/coherence.png").read_bytes()
    curves = pd.read_parquet(tmp_path / "curves.parquet")
    curves.assign(coherence=curves["coherence"] / 2).to_parquet(tmp_path / "curves.parquet")
    main(["report", str(tmp_path), "coherence"])
    new = (tmp_path / "figures/coherence.png").read_bytes()
    for board in (running.Reload(), tensorboard(tmp_path)):
        assert [event.tensor_proto.string_val[2] for event in board.Tensors(".", "figures/coherence")] == [new] != [old]


def test_cs_is_the_first_card_and_every_measure_has_one(tmp_path):
    result = gpusom.run(small({"measures.curves": ["coherence"]}), out=tmp_path)
    board = tensorboard(tmp_path)
    tags = sorted(tag for run in board.Runs().values() for tag in run["tensors"] if "custom_scalars" not in tag)
    assert tags[0] == "cs"
    logged = {name: board.Tensors("0 run", f"measures/{name}") for name in ("coherence", "synonymy")}
    assert [make_ndarray(each.tensor_proto) for each in logged["coherence"]] == pytest.approx(
        result.curves["coherence"]
    )
    assert [make_ndarray(each.tensor_proto) for each in logged["synonymy"]] == pytest.approx(result.summary["synonymy"])


def test_records_are_those_of_tensorboards_own_writer():
    some = [events._restart(), *events._scalars(range(50), {"cs": np.linspace(0, 1, 50)})]
    theirs = io.BytesIO()
    writer = RecordWriter(theirs)
    for event in some:
        writer.write(event.SerializeToString())
    assert events._records(some) == theirs.getvalue()


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([0.1, 0.123456789], ["0.1", "0.1235"]),
        ([0.100001, 0.100002], ["0.100001", "0.100002"]),
        (["红色", "أحمر"], ["红色", "أحمر"]),
        ([f"{'x' * 300}/{name}.png" for name in "ab"], [f"…{'x' * 13}_{name}.png" for name in "ab"]),
        ([f"{'x' * 300}{name}{'/y' * 30}" for name in "ab"], [f"…{name}{'_y' * 8}_…" for name in "ab"]),
    ],
)
def test_run_names_are_short_and_show_what_differs(values, names):
    labels = [{"my.own.key": value, "the same": 1} for value in values]
    found = events._names(Plan.of([small()] * 2, labels, Study()))
    assert found == {point: f"{point} key={name}" for point, name in enumerate(names)}


def test_a_report_renames_the_runs_of_release_0_1_0_and_spares_other_folders(tmp_path):
    out = shutil.copytree(Path(__file__).with_name("stored") / "1/finished", tmp_path / "out")
    for file in ("0_seed=0/events.out.tfevents.gpusom", "1_mine/notes.txt"):
        (out / "tensorboard" / file).parent.mkdir(parents=True)
        (out / "tensorboard" / file).touch()
    main(["report", str(out)])
    result = gpusom.load(out)
    runs = sorted(set(tensorboard(out).Runs()) - {"."})
    assert [run.split()[0] for run in runs] == list(map(str, result.summary["point"]))
    assert (out / "tensorboard/1_mine/notes.txt").exists() and not (out / "tensorboard/0_seed=0").exists()


def test_the_command_for_tensorboard_is_printed_before_the_first_game(tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(gpusom.Simulation, "advance", interrupt)
    with pytest.raises(SystemExit):
        main(["run", *SMALL_ARGUMENTS, f"out={tmp_path}"])
    printed = capsys.readouterr().err
    assert f"tensorboard --logdir {tmp_path / 'tensorboard'}" in printed and "Reload data" in printed


@pytest.mark.slow
def test_a_report_adds_measures_and_formats_to_those_of_earlier_ones(tmp_path):
    gpusom.run(small({"map.rows": 2, "map.cols": 2, "measures.curves": ["coherence"]}), out=tmp_path)
    curves = pd.read_parquet(tmp_path / "curves.parquet")
    for name in ("synonymy", "polysemy"):  # as if they had been measured, but are not shown
        curves = curves.assign(**{name + end: curves[f"cs{end}"] for end in ("", "_low", "_high")})
    curves.to_parquet(tmp_path / "curves.parquet")
    main(["report", str(tmp_path), "synonymy", "--format", "pdf"])
    main(["report", str(tmp_path), "polysemy", "--format", "svg"])
    page = (tmp_path / "report.html").read_text("utf-8")
    images = tensorboard(tmp_path).Runs()["."]["tensors"]
    for name in ("cs", "coherence", "synonymy", "polysemy", "maps"):
        assert f"figures/{name}" in images
        for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
            assert (tmp_path / f"figures/{name}.{kind}").read_bytes().startswith(start)
            assert f'href="figures/{name}.{kind}"' in page
    main(["report", str(tmp_path)])
    assert (tmp_path / "report.html").read_text("utf-8") == page


@pytest.mark.slow
def test_a_label_is_never_averaged(tmp_path, capsys):
    label = "wcs_nearest_language"
    stimuli = ["stimuli=wcs", f"stimuli.path='{public_data('wcs')}'", "measures.times=2"]
    main(["run", *SMALL_ARGUMENTS, *stimuli, f"measures.curves=[{label}]", "seed=0,1", f"out={tmp_path}"])
    result = gpusom.load(tmp_path)
    commonest = [np.bincount(runs[label].astype(int)).argmax() for _, runs in result.runs.groupby("point")]
    assert commonest != list(result.runs.groupby("point")[label].mean())
    for summary in (result.summary, pd.read_csv(tmp_path / "summary.csv")):
        assert summary.filter(like=label).to_dict("list") == {label: commonest}
    assert not list(result.curves.filter(like=label)) and not list(tmp_path.glob(f"figures/{label}*"))
    assert label not in str(tensorboard(tmp_path).Runs())
    assert capsys.readouterr().out.splitlines()[1].endswith(f" {commonest[0]}")
    (packed,) = (each["means"] for each in data_of(result)["measures"] if each["name"] == label)
    assert np.frombuffer(zlib.decompress(base64.b64decode(packed))).tolist() == commonest

    as_once_stored = result.summary.assign(**{label + end: 70.2 for end in ("", "_low", "_high", "_sd")})
    as_once_stored.to_parquet(tmp_path / "summary.parquet")
    pd.testing.assert_frame_equal(gpusom.load(tmp_path).summary, result.summary)
