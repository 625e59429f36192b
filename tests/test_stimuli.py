import io

import matplotlib.cbook
import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from support import small

import gpusom
from gpusom.settings import Stimuli
from gpusom.stimuli import stimulus_set_of

PHOTOGRAPH = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)


def topics(changes):
    return gpusom.Simulation(small({"stimuli.topics": 20_000, "map.steps": 0} | changes)).topics.flatten(0, 1)


def colours(path):
    table = stimulus_set_of(Stimuli(kind="image", path=path, topics=1)).table
    return (table * 255).round().unique(dim=0).tolist()


def test_corners_are_equally_likely_with_independent_uniform_noise():
    drawn = topics({"stimuli.clip": False})
    noise = drawn - drawn.round()
    assert drawn.round().unique(dim=0, return_counts=True)[1].tolist() == pytest.approx([10_000] * 8, rel=0.04)
    assert 0.1999 < noise.abs().max() <= 0.2001
    torch.testing.assert_close(noise.T.cov(), torch.eye(3) * 0.2**2 / 3, atol=2e-4, rtol=0)


def test_clipping_and_uniform_colours_fill_the_cube():
    assert topics({}).aminmax() == (0, 1)
    assert topics({"stimuli": "uniform"}).histc(4, 0, 1).tolist() == pytest.approx([60_000] * 4, rel=0.02)


def test_a_photograph_gives_maps_of_its_colours_and_a_rising_cs():
    experiment = gpusom.Experiment().replace({"stimuli": "image", "stimuli.path": PHOTOGRAPH, "population.size": 4})
    simulation = gpusom.Simulation(experiment).advance()
    pixels = np.asarray(Image.open(PHOTOGRAPH)).reshape(-1, 3)[::50] / 255
    maps = gpusom.SOM.from_weights(simulation.weights[:, 0], 12, 8)
    assert maps.quantization_error(pixels).max() < 0.06
    assert maps.quantization_error([[0, 1, 0]]).min() > 0.5  # it holds no green
    cs = simulation.curves["cs"].mean(0)
    assert cs[-1] > cs[0] + 0.3


def test_no_map_trains_on_a_topic(tmp_path):
    """With a rate of 1, a one-node map becomes its last sample."""
    Image.fromarray(np.arange(30, dtype=np.uint8).reshape(5, 6)).save(tmp_path / "grey.png")
    changes = {"stimuli": "image", "stimuli.path": tmp_path, "stimuli.topics": 20, "population.size": 300}
    changes |= {"stimuli.holdout": 0.9}
    one_node = {"rows": 1, "cols": 1, "rate_start": 1, "rate_end": 1, "steps": 1}
    simulation = gpusom.Simulation(small(changes | {"map": one_node}))
    for weights, held_out in zip(simulation.weights, simulation.topics, strict=True):
        seen, talked = (set((x[..., 0] * 255).round().flatten().tolist()) for x in (weights, held_out))
        assert (len(seen), len(talked), seen | talked) == (10, 20, set(range(30)))


def palette_picture():
    picture = Image.new("P", (4, 4), 1)
    picture.putpalette([0, 0, 0, 200, 100, 50])
    return picture


def half_transparent():
    picture = Image.new("RGBA", (4, 4), (0, 0, 0, 0))
    picture.paste((200, 100, 50, 255), (0, 0, 2, 4))
    return picture


@pytest.mark.parametrize(
    ("name", "picture", "colour"),
    [
        ("a.PNG", palette_picture(), [200, 100, 50]),
        ("a.png", half_transparent(), [200, 100, 50]),
        ("a.png", Image.new("L", (4, 4), 77), [77] * 3),
        ("a.png", Image.new("1", (4, 4), 1), [255] * 3),
        ("a.png", Image.fromarray(np.full((4, 4), 77 * 257, np.uint16)), [77] * 3),
        ("a.tif", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), [255, 0, 0]),
    ],
)
def test_pictures_as_people_have_them(tmp_path, name, picture, colour):
    picture.save(tmp_path / name)
    (tmp_path / "._a.png").write_bytes(b"a resource fork")
    (tmp_path / "notes.txt").write_text("no picture")
    assert colours(tmp_path) == colours(tmp_path / name) == [colour]


def test_an_embedded_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    Image.new("RGB", (4, 4), (255, 0, 0)).save(tmp_path / "a.png", icc_profile=swapped)
    assert colours(tmp_path) == [[0, 0, 255]]


def test_large_pictures_are_thinned_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.stimuli.pictures.MOST_PIXELS", 1000)
    Image.new("RGB", (300, 100), "white").save(tmp_path / "a.png")
    Image.new("RGB", (100, 100), "black").save(tmp_path / "b.png")
    table = stimulus_set_of(Stimuli(kind="image", path=tmp_path)).table
    assert (len(table), table.mean()) == (1000, 0.75)


def test_unusable_pictures_are_refused(tmp_path):
    whole = io.BytesIO()
    Image.open(PHOTOGRAPH).save(whole, "JPEG")
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[:5000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "bare").mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "tiny.png")
    causes = {"cut.jpg": "truncated", "empty.png": "cannot read", "bare": "no pictures", "tiny.png": "too few"}
    for name, cause in (causes | {"absent": "does not exist"}).items():
        with pytest.raises(gpusom.GpusomError, match=cause):
            gpusom.run(small({"stimuli": "image", "stimuli.path": tmp_path / name}), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
