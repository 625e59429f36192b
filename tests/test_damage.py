"""Whatever is damaged ends in a GpusomError before a kernel reads it, or else it works."""

import shutil

import pytest
import torch
from damage import STORED, USES, outcome, rewrite, use_unfinished
from support import small

import gpusom
from gpusom import GpusomError
from gpusom.runtime.loop import CONSENSUS, WITNESS


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("gpusom.reports.page.write_report", lambda *_: None)


def put(name, place, value):
    return lambda tensors, _: tensors[name].__setitem__(place, value)


def cut(name, place):
    return lambda tensors, _: tensors.update({name: tensors[name][place]})


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (put("weights", (0, 1, 2, 0), torch.nan), "`weights` must hold numbers"),
        (put("views", (0, 0, 2, 0), torch.inf), "`views` must hold numbers"),
        (put("minds", (0, 0, 2, 0), torch.nan), "`minds` must hold numbers"),
        (put("categories", (0, 0), -1), "`categories` must hold numbers"),
        (put("point", 0, 1), "`point` must hold numbers from 0 to 0"),
        (put("entries", (0, 2), 10**6), "node` must hold numbers"),
        (put("status", (0, WITNESS), 10**9), "`witness` must hold numbers"),
        (put("status", (0, CONSENSUS), 151), "`consensus_game` must hold numbers from -1 to 150"),
        (put("recent", (0, 0), 2), "`recent` must hold numbers from 0 to 1"),
        (cut("weights", (slice(None), slice(1))), "`weights` must be torch.float32 of shape"),
        (cut("views", (..., slice(2))), "`views` must be torch.float32 of shape"),
        (cut("curve.cs", (..., slice(1))), "`curve.cs` must be"),
        (lambda _, notes: notes["points"][0]["map"].update(rows=40), "`weights` must be torch.float32 of shape"),
        (lambda _, notes: notes.update(played=-1), "played must be"),
        (lambda tensors, _: tensors.pop("status"), "status"),
    ],
)
def test_a_state_that_contradicts_itself_is_refused_by_name(change, named, tmp_path):
    path = shutil.copy(STORED / "learning.safetensors", tmp_path / "state")
    rewrite(path, change)
    with pytest.raises(GpusomError, match=f"cannot read {path}: .*{named}"):
        gpusom.Simulation.load(path)


@pytest.mark.parametrize("kind", [gpusom.SOM, gpusom.GTM])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (put("weights", (0, 1, 0), torch.nan), "`weights` must hold numbers"),
        (cut("weights", (slice(None), slice(2))), "`weights` must be torch.float32 of shape"),
        (lambda _, notes: notes["options"].update(rows=40), "`weights` must be torch.float32 of shape"),
        (lambda _, notes: notes.update(feature_names=["x"]), "must name 3 features"),
    ],
)
def test_maps_that_contradict_themselves_are_refused_by_name(kind, change, named, tmp_path):
    path = shutil.copy(STORED / f"{kind.kind}.safetensors", tmp_path / "maps")
    rewrite(path, change)
    with pytest.raises(GpusomError, match=named):
        kind.load(path)


def test_one_flipped_bit_is_noticed(tmp_path):
    gpusom.run(small({"save_state": True}), out=tmp_path)
    for path, place in ((next(tmp_path.rglob("state-*")), -3000), (tmp_path / "curves.parquet", 30)):
        content = bytearray(path.read_bytes())
        content[place] ^= 1
        path.write_bytes(content)
        with pytest.raises(GpusomError, match=f"{path.name}.*(checksum|CRC)"):
            gpusom.load(tmp_path).simulation()


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("part", cut("final.cs", slice(1))),
        ("part", lambda _, notes: notes.update(span=[2, 4])),
        ("part", lambda _, notes: notes["names"].remove("final.coherence")),
        ("checkpoint", put("repetition", 0, 7)),
        ("checkpoint", lambda _, notes: notes["points"][0].update(seed=2)),
    ],
)
def test_a_part_or_checkpoint_of_other_runs_is_refused_until_it_is_deleted(kind, change, tmp_path):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "out")
    path = next(out.rglob(f"{kind}-*"))
    rewrite(path, change)
    with pytest.raises(GpusomError, match=f"{path.name}.*delete it"):
        use_unfinished(out)
    path.unlink()
    use_unfinished(out)
    assert len(gpusom.load(out).runs) == 6


@pytest.mark.slow
@pytest.mark.parametrize("name", USES)
def test_a_fuzz_ends_only_in_results_or_gpusom_errors(name, tmp_path):
    assert {outcome(name, seed, tmp_path) for seed in range(45)} == {"opened", "refused"}
