"""Figures of the World Color Survey: mode maps on the Munsell chart, and the information plane."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpusom.reports.labels import shorten
from gpusom.reports.style import panels
from gpusom.stimuli import colours
from gpusom.stimuli.wcs.archive import LAB, read_languages
from gpusom.stimuli.wcs.yardstick import Yardstick, agreement_of, encoder_of, languages_in


def mode_maps(yardstick: Yardstick, populations: Mapping[str, pd.DataFrame]) -> Figure:
    """The first language in each table of answers, beside its nearest human language.

    A chip has the mean colour of all chips for which its commonest term is the commonest.
    """
    names = read_languages(yardstick.path)
    with panels(2 * len(populations), 2, 5, 1.7) as (figure, axes):
        for left, right, (title, answers) in zip(axes[::2], axes[1::2], populations.items(), strict=True):
            counts = next(iter(languages_in(answers).values()))
            language, distance = yardstick.nearest(encoder_of(counts))
            _draw_chart(left, yardstick, counts, shorten(title, 36))
            _draw_chart(right, yardstick, yardstick.human[language], f"{names[language]}, gNID {distance:.2f}")
    return figure


def information_plane(yardstick: Yardstick, systems: Mapping[str, pd.DataFrame]) -> Figure:
    """The bound, the human languages, and tables with the columns `complexity` and `accuracy`."""
    with panels(1, 1, 8.5, 5) as (figure, (axes,)):
        human = yardstick.measure()
        marks = [*axes.plot(*yardstick.bottleneck.bound.T, color="black", linewidth=1)]
        marks.append(
            axes.scatter(human["complexity"], human["accuracy"], s=18, color="black", marker="x", linewidths=0.8)
        )
        marks += [axes.scatter(table["complexity"], table["accuracy"], s=12, alpha=0.6) for table in systems.values()]
        widest = max(table["complexity"].max() for table in (human, *systems.values())) + 0.3
        axes.set(xlabel="complexity, I(M;W) in bits", ylabel="accuracy, I(W;U) in bits", xlim=(0, widest))
        axes.set_ylim(0, np.interp(widest, *yardstick.bottleneck.bound.T))
        figure.legend(marks, ["bound", "human languages", *map(shorten, systems)], loc="outside right upper")
    return figure


def _draw_chart(axes: Any, yardstick: Yardstick, counts: np.ndarray, title: str) -> None:
    chips = yardstick.chips
    mode = encoder_of(counts).argmax(1)
    mean_lab = chips[LAB].groupby(mode).transform("mean").to_numpy()
    chart = np.ones((10, 41, 3))
    chart[chips["row"], chips["col"]] = colours.munsell_to_rgb(mean_lab).clip(0, 1)
    axes.imshow(chart)
    terms = len(set(mode))
    axes.set_title(f"{title}: {terms} {'term' if terms == 1 else 'terms'}, agreement {agreement_of(counts):.2f}")
    axes.set_axis_off()
