"""Ways to damage what gpusom stores, and to use what still opens. As a program, a long fuzz: `damage.py SEEDS`."""

import copy
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import safetensors.torch
import torch
import yaml

import gpusom
from gpusom.cli.console import carry_out
from gpusom.io import held_data
from gpusom.reports.tables import headline
from gpusom.sweeps.folder import Folder

STORED = Path(__file__).parent / "stored" / "1"
ODD_VALUES = [None, -1, 0, 1, 2, 7, 1.5, 1e300, 2**70, float("nan"), True, "", "x", "learning", [], [1], ["x"], {}]
ODD_NUMBERS = [-(2**63), -2, -1, 0, 1, 3, 96, 255, 2**15, 2**31, 2**40, 2**62, 2**63 - 1]


def rewrite(path, change):
    """Call `change(tensors, notes)` on a file's content. No checksum is kept, as none was by release 0.1.0."""
    with safetensors.safe_open(path, "pt") as file:
        notes = json.loads(file.metadata()["gpusom"])
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    change(tensors, notes)
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    path.write_bytes(safetensors.torch.save(tensors, {"gpusom": json.dumps(notes)}))


def damage(path, chance):
    if chance.random() < 0.25:
        _damage_bytes(path, chance)
    elif path.suffix == ".safetensors":
        in_notes = chance.random() < 0.4
        rewrite(path, lambda tensors, notes: _damage_tree(notes, chance) if in_notes else _damage_one(tensors, chance))
    elif path.suffix == ".yaml":
        config = yaml.safe_load(path.read_text())
        _damage_tree(config, chance)
        path.write_text(yaml.safe_dump(config, sort_keys=False))
    elif path.suffix == ".parquet":
        _damaged_table(pd.read_parquet(path), chance).to_parquet(path)
    else:
        path.unlink()


def _damage_bytes(path, chance):
    content = bytearray(path.read_bytes())
    place = chance.randrange(min(len(content), chance.choice([100, 3000, len(content)])))
    way = chance.choice(["flip", "flip", "cut", "zero", "gone"])
    if way == "gone":
        return path.unlink()
    if way == "flip":
        content[place] ^= 1 << chance.randrange(8)
    else:
        content[place:] = bytes(len(content) - place if way == "zero" else 0)
    path.write_bytes(content)


def _damage_tree(tree, chance):
    key = chance.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and chance.random() < 0.85:
        _damage_tree(tree[key], chance)
    elif chance.random() < 0.2:
        del tree[key]
    else:
        tree[key] = copy.deepcopy(chance.choice(ODD_VALUES))


def _damage_one(tensors, chance):
    name = chance.choice(sorted(tensors))
    tensor = tensors.pop(name)
    axis = chance.randrange(tensor.ndim)
    way = chance.choice(["value"] * 6 + ["short", "long", "empty", "axes", "type", "gone"])
    if way == "value":
        odd = [torch.nan, torch.inf, -torch.inf, 3e38, 1e15, -1.0] if tensor.is_floating_point() else ODD_NUMBERS
        tensor.view(-1)[chance.randrange(tensor.numel())] = torch.tensor(chance.choice(odd)).to(tensor.dtype)
    changed = {
        "short": lambda: tensor.narrow(axis, 1, tensor.shape[axis] - 1),
        "long": lambda: torch.cat([tensor, tensor], axis),
        "empty": lambda: tensor.narrow(axis, 0, 0),
        "axes": lambda: chance.choice([tensor[0], tensor[None], tensor.transpose(0, axis)]),
        "type": lambda: tensor.to(chance.choice([torch.bool, torch.int8, torch.bfloat16, torch.float64])),
    }
    if way != "gone":
        tensors[name] = changed.get(way, lambda: tensor)()


def _damaged_table(table, chance):
    column = chance.choice(list(table))
    return chance.choice(
        [
            table.iloc[1:],
            table.iloc[:0],
            table.drop(columns=column),
            table.rename(columns={column: "other"}),
            table.assign(**{column: chance.choice(["x", -1, None, np.nan, 10**9])}),
            pd.DataFrame(table.to_dict()),
        ]
    )


def use_state(path):
    play_on(gpusom.Simulation.load(path, "cpu"))


def play_on(simulation):
    simulation.advance(20).measure()
    simulation.names()
    simulation.gloss()


def use_maps(path):
    maps = (gpusom.SOM if path.stem == "som" else gpusom.GTM).load(path, "cpu")
    data = np.random.default_rng(0).random((9, 3))
    maps.hits(data)
    maps.u_matrix()
    maps.topographic_error(data)
    maps.partial_fit(data) if path.stem == "som" else maps.log_likelihood(data)


def use_finished(folder):
    result = gpusom.load(folder)
    headline(result)
    result.idle_keys()
    play_on(result.simulation(1, "cpu"))


def use_unfinished(folder):
    carry_out(Folder(folder).read()[0].with_execution({"out": folder, "device": "cpu", "engine": "auto"}), [])


USES = {
    "simulation.safetensors": use_state,
    "learning.safetensors": use_state,
    "som.safetensors": use_maps,
    "gtm.safetensors": use_maps,
    "finished": use_finished,
    "unfinished": use_unfinished,
}


def outcome(name, seed, scratch):
    """Of one damage to a copy of something stored: "opened" or "refused". Any other error is raised."""
    chance = random.Random(f"{name} {seed}")
    place = scratch / str(seed) / name
    place.parent.mkdir(exist_ok=True)
    (shutil.copytree if (STORED / name).is_dir() else shutil.copy)(STORED / name, place)
    damage(chance.choice(sorted(path for path in [place, *place.rglob("*")] if path.is_file())), chance)
    try:
        with mock.patch.object(held_data, "_held", {}):  # as in a new process
            USES[name](place)
    except gpusom.GpusomError as error:
        assert "\n" not in str(error)
        return "refused"
    return "opened"


if __name__ == "__main__":
    for stored in USES:
        with tempfile.TemporaryDirectory() as scratch:
            print(stored, Counter(outcome(stored, seed, Path(scratch)) for seed in range(int(sys.argv[1]))))
