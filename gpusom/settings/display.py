"""Settings as a reader sees them, on the report's page and in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from gpusom.settings.experiment import EXECUTION, Experiment
from gpusom.settings.plan import show

MOST_VALUES = 12
LONGEST_VALUE = 400


class SettingRow(NamedTuple):
    key: str
    values: list[str]
    remark: str
    meaning: str


def setting_rows(base: Experiment, varied: Mapping[str, Sequence[Any]]) -> tuple[list[SettingRow], list[SettingRow]]:
    """Those that vary or differ from their defaults, and then the others. Where it ran counts among the others."""
    specs = base.specs()
    defaults = Experiment()
    changed = dict.fromkeys(key for key in (*varied, *base.changes()) if key not in EXECUTION)
    others = [key for key in specs if key not in changed and base.knows(key)]

    def row(key: str) -> SettingRow:
        values = list(dict.fromkeys(varied[key])) if key in varied else [base[key]]
        remarks = [f"default {show(defaults[key])}"] if key in changed and key in specs else []
        if len(values) > MOST_VALUES:
            remarks.insert(0, f"{len(values):,} values")
            if all(isinstance(value, int | float) for value in values):
                values = [" to ".join(show(rounded(end(values))) for end in (min, max))]
            else:
                values = [*values[:3], "…", values[-1]]
        texts = [text if len(text) <= LONGEST_VALUE else f"…{text[-LONGEST_VALUE:]}" for text in map(show, values)]
        return SettingRow(key, texts, "; ".join(remarks), specs[key].meaning if key in specs else "")

    return list(map(row, changed)), list(map(row, others))


def settings_html(base: Experiment, varied: Mapping[str, Sequence[Any]]) -> str:
    """The settings that differ from the defaults, and the others behind a fold."""
    changed, others = setting_rows(base, varied)
    first = _rows_html(changed) if changed else "<p>All settings have their defaults.</p>"
    return f"{first}<details><summary>The other {len(others)} settings</summary>{_rows_html(others)}</details>"


def table_html(rows: Iterable[Iterable[str]]) -> str:
    cells = ("".join(f'<td style="text-align: left">{escape(cell)}</td>' for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def card(title: str, *parts: str) -> str:
    """The title is text, and the parts are HTML. The classes keep a notebook from reading $ as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(title)}</strong></p>{"".join(parts)}</div>'


def _rows_html(rows: Iterable[SettingRow]) -> str:
    return table_html((row.key, ", ".join(row.values), row.remark, row.meaning) for row in rows)


def rounded(value: float, digits: int = 4) -> float:
    """To so many significant digits, unless it is whole."""
    return value if value % 1 == 0 else float(f"{value:.{digits}g}")
