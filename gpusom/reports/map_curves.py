"""Draw the errors of maps during their training."""

from matplotlib.figure import Figure

from gpusom.maps.som import SOM
from gpusom.reports.style import panels

MOST_NAMED = 10
TITLES = {"quantization_error": "Quantization error", "topographic_error": "Topographic error"}


def error_curves(som: SOM) -> Figure:
    """Both errors of each map during training, after `fit(data, curves=20)`."""
    curves = som.curves
    are_named = som.maps <= MOST_NAMED
    style = {} if are_named else {"color": "C0", "alpha": 0.3, "linewidth": 0.8}
    with panels(2, 2, 4.6, 3.2) as (figure, both):
        for axes, (error, title) in zip(both, TITLES.items(), strict=True):
            for which, curve in curves.groupby("map"):
                axes.plot(curve["progress"], curve[error], ".-", markersize=3, label=_name(som, which), **style)
            axes.set(title=title, xlabel="Share of training done", xlim=(0, 1.02), ylim=(0, None))
        if som.maps > 1 and are_named:
            figure.legend(handles=both[0].lines, loc="outside right upper")
    return figure


def _name(som: SOM, which: int) -> str:
    """By the options in which the maps differ."""
    own = ", ".join(f"{name}={values[which]}" for name, values in som.per_map.items())
    return own or f"map {which}"
