"""All that has to be shown on a real GPU: the CUDA tests, then every timing beside its peers.

Run: python benchmarks/gpu.py [--rehearse] [--out FOLDER] [STEP ...]

Each step is a process of its own, is stopped before 8 minutes, and leaves STEP.log and its figures in the folder.
A step that has passed is not run again unless it is named, so the work can be spread over several short turns on a
GPU. `--rehearse` runs the same steps at small sizes on the virtual GPU, where times mean nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_SECONDS = 470
COMMANDS = str(ROOT / "benchmarks/gpu_commands.py")
# The shapes of `gpusom bench` in a rehearsal. On a GPU it takes its own, which fill one.
REHEARSED_SHAPES = {
    "bmu": ["96x3x3000", "1024x16x300", "4096x128x70"],
    "train": ["12x8x3x33x100", "32x32x16x1x100"],
    "games": ["3x33x200"],
    "batch": ["8x8x16x1000"],
    "gtm": ["4x4x3x2"],
    "minimal": ["10x200"],
    "learning": ["2x2"],
    "memory": ["20x20"],
    "category": ["5x40x20"],
    "adaptive": ["3x40x20"],
    "objects": ["4x3x20"],
}


def steps(out: Path, rehearse: bool) -> dict[str, list[str]]:
    """Python's arguments for each."""
    on_gpu = ["-m", "virtual_gpu"] if rehearse else []
    pytest = ["-m", "pytest", "-q", "-m", "cuda", *(["--collect-only"] if rehearse else [])]
    found = {
        "check": [*on_gpu, "-m", "gpusom", "check"],
        "pinned-tests": [*pytest, "tests/test_pinned.py"],
        "other-tests": [*pytest, "--ignore=tests/test_pinned.py"],
    }
    for job, shapes in REHEARSED_SHAPES.items():
        options = ["--device=cuda", f"--out={out / job}", *(f"--shape={shape}" for shape in shapes if rehearse)]
        found[job] = [*on_gpu, "-m", "gpusom", "bench", job, *options]
    for job in ("repetitions", "million", "inhibition"):
        found[job] = [*on_gpu, COMMANDS, job, str(out / f"{job}.json"), *(["--small"] if rehearse else [])]
    return found


def run_step(arguments: list[str], log: Path, rehearse: bool) -> str:
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    paths = [str(ROOT), str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if rehearse:
        environment["TORCHDYNAMO_DISABLE"] = "1"  # torch.compile needs a real GPU, so those peers run eagerly
    with log.open("w") as file:
        try:
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=ROOT, env=environment, stdout=file, stderr=file, timeout=MOST_SECONDS)
        except subprocess.TimeoutExpired:
            return "out of time"
    return "failed" if done.returncode else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--out", type=Path, help="default: results/gpu, or results/gpu-rehearsal")
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join(steps(Path(), False)))
    asked = parser.parse_args()
    out = (asked.out or ROOT / "results" / ("gpu-rehearsal" if asked.rehearse else "gpu")).resolve()
    known = steps(out, asked.rehearse)
    if unknown := set(asked.steps) - set(known):
        parser.error(f"{unknown.pop()} is no step: use {', '.join(known)}")
    out.mkdir(parents=True, exist_ok=True)
    summary = out / "steps.json"
    outcomes = json.loads(summary.read_text()) if summary.exists() else {}
    names = asked.steps or [name for name in known if outcomes.get(name) != "passed"]
    if not asked.rehearse and run_step(["-c", "import torch; torch.cuda.init()"], out / "gpu.log", False) != "passed":
        sys.exit("There is no GPU here. `gpusom check` says why, and `make gpu-rehearsal` needs none.")
    for name in names:
        start = time.monotonic()
        outcomes[name] = run_step(known[name], out / f"{name}.log", asked.rehearse)
        summary.write_text(json.dumps(outcomes, indent=1))
        print(f"{name:14}{outcomes[name]:12}{time.monotonic() - start:4.0f} s  {out / name}.log", flush=True)
    sys.exit(any(outcomes[name] != "passed" for name in names))


if __name__ == "__main__":
    main()
