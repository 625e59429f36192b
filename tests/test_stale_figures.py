import pytest
from support import small

import gpusom
from gpusom.cli.main import main


@pytest.mark.slow
def test_growth_leaves_no_figure_of_the_smaller_sweep_and_all_of_the_users_own(tmp_path):
    figures = tmp_path / "figures"
    gpusom.sweep(small(), {"game.radius": [0, 1, 2, 3]}, out=tmp_path)
    main(["report", str(tmp_path), "--format", "svg"])
    assert {"cs.png", "cs.svg"} <= {path.name for path in figures.iterdir()}
    own = {"my_cs.png", "cs.pdf"}
    for name in own:
        (figures / name).write_text("mine")
    gpusom.sweep(small(), {"game.radius": [0, 1, 2, 3], "seed": [0, 1, 2, 3]}, out=tmp_path)
    drawn = {f"{name}.{kind}" for name in ("cs_heat", "cs_final", "maps") for kind in ("png", "svg")}
    assert {path.name for path in figures.iterdir()} == {*drawn, *own, "requested.json"}
