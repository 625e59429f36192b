"""What TensorBoard and the report show."""

import numpy as np
import pandas as pd
import pytest
from support import SMALL_ARGUMENTS, public_data, small
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.util.tensor_util import make_ndarray

import gpusom
from gpusom.cli.main import main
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
    assert f"<td>{commonest[0]}</td>" in (tmp_path / "report.html").read_text()

    as_once_stored = result.summary.assign(**{label + end: 70.2 for end in ("", "_low", "_high", "_sd")})
    as_once_stored.to_parquet(tmp_path / "summary.parquet")
    pd.testing.assert_frame_equal(gpusom.load(tmp_path).summary, result.summary)
