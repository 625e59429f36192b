"""Write docs/settings.md from the settings' own declarations. Run: python docs/settings.py"""

from itertools import groupby
from pathlib import Path

from gpusom import Experiment
from gpusom.settings.plan import show

INTRODUCTION = """\
# Settings

Give a setting as `key=value` on the command line, or as `Experiment().replace({"key": value})` in Python.
`gpusom run --help` prints this list, and `gpusom run --cfg job` the composed values. `games=1e4` is 10,000.
Quote a value with spaces or commas for Hydra as well as for the shell: `"stimuli.path='my photos'"`.
"""


def reference() -> str:
    lines = [INTRODUCTION]
    for group, specs in groupby(Experiment.specs().items(), lambda item: item[0].rpartition(".")[0]):
        lines += [f"## {group or 'Top level'}", "", "| Setting | Default | Meaning | Allowed |", "|---|---|---|---|"]
        lines += [f"| `{key}` | `{show(spec.default)}` | {spec.meaning} | {spec.allows} |" for key, spec in specs]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), "utf-8")
