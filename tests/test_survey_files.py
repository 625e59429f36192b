"""The survey's chips and files: the light that they are taken in, and what happens when one changes."""

import io
import re
import shutil
import zipfile

import numpy as np
import pytest
import torch
from support import public_data, small

import gpusom
from gpusom import GpusomError
from gpusom.stimuli import colours, stimulus_set_of
from gpusom.stimuli.stimulus_set import digest_of_rows
from gpusom.stimuli.wcs.archive import CHIPS_FILE, LAB, PRIOR_FILE, chip_colours, read_chips, read_prior
from gpusom.stimuli.wcs.yardstick import yardstick_at

ARCHIVE = "WCS-Data-20110316.zip"


@pytest.fixture
def survey(tmp_path):
    for file in public_data("wcs").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    return tmp_path


def digest_at(path):
    return stimulus_set_of(small({"stimuli": "wcs", "stimuli.path": path}).stimuli).digest


def as_npy(values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()


def test_the_chips_have_their_colours_in_the_munsell_renotation():
    path = public_data("wcs")
    rgb = chip_colours(path)
    import colour  # by now gpusom has imported it, and silenced its warnings

    renotation = dict(colour.MUNSELL_COLOURS["Munsell Colours All"])
    rows = [line.split("\t") for line in (path / CHIPS_FILE).read_text().splitlines()[1:]]
    coloured = [row for row in rows if row[2] != "0"]
    notations = [(re.sub(r"(\.0)?0(?=[A-Z])", "", row[4]), float(row[5]), float(row[3])) for row in coloured]
    xyz = colour.xyY_to_XYZ([renotation[notation] * [1, 1, 0.01] for notation in notations])
    light = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["C"]
    expected = colours.from_rgb(colour.XYZ_to_sRGB(xyz, light, "Bradford"), "lab")
    chips = [int(row[0]) - 1 for row in coloured]

    error = np.linalg.norm(colours.from_rgb(rgb[chips], "lab") - expected, axis=1).mean()
    error_under_d65 = np.linalg.norm(read_chips(path)[LAB].to_numpy()[chips] - expected, axis=1).mean()
    assert error < 0.05 and error_under_d65 > 1


def test_greys_stay_grey():
    assert colours.munsell_to_rgb(np.array([[100, 0, 0], [53.39, 0, 0]])) == pytest.approx(
        np.array([[1, 1, 1], [0.5, 0.5, 0.5]]), abs=1e-3
    )


def test_the_digest_tells_the_light_apart_from_the_file():
    path = public_data("wcs")
    digest_under_d65 = digest_of_rows(torch.from_numpy(read_chips(path)[LAB].to_numpy().copy()))
    assert digest_at(path) == f"{digest_under_d65}-C"


def test_the_digest_follows_the_contents_and_not_the_packing(survey):
    digest = digest_at(survey)
    assert digest == digest_at(public_data("wcs")) == digest_at(survey / ARCHIVE)
    zipfile.ZipFile(survey / ARCHIVE).extractall(survey)
    assert digest_at(survey) == digest

    chips = survey / CHIPS_FILE
    chips.write_bytes(chips.read_bytes().replace(b"96.00", b"96.125"))
    assert digest_at(survey) != digest


def test_measures_follow_a_changed_prior(survey):
    assert yardstick_at(str(survey)) is yardstick_at(str(survey))
    assert np.ptp(yardstick_at(str(survey)).bottleneck.prior) > 0
    (survey / PRIOR_FILE).unlink()
    assert np.ptp(yardstick_at(str(survey)).bottleneck.prior) == 0


@pytest.mark.parametrize(
    "content",
    [b"", b"0.1 0.2", as_npy(np.ones(5)), as_npy(np.zeros(330)), as_npy(np.full(330, np.nan)), as_npy([{}])],
    ids=["empty", "text", "short", "zeros", "nan", "pickled"],
)
def test_a_bad_prior_is_named(tmp_path, content):
    (tmp_path / PRIOR_FILE).write_bytes(content)
    with pytest.raises(GpusomError, match=PRIOR_FILE):
        read_prior(tmp_path)


def test_a_damaged_archive_is_named(survey):
    content = bytearray((survey / ARCHIVE).read_bytes())
    members = zipfile.ZipFile(survey / ARCHIVE).infolist()
    start = next(member for member in members if member.filename.endswith("/term.txt")).header_offset + 1000
    content[start : start + 100] = bytes(100)
    (survey / ARCHIVE).write_bytes(content)
    with pytest.raises(GpusomError, match=ARCHIVE):
        gpusom.read_wcs(survey)
