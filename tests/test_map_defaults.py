"""A SOM that is told nothing trains well, and one that is told its length trains as release 0.1.0 did."""

import numpy as np
import pytest
import torch

from gpusom import SOM, GpusomError, Minds

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(40).repeat(500)
SORTED = RANDOM.uniform(-10, 10, (40, 8))[CLASSES] + RANDOM.normal(size=(20_000, 8))
SMALL = RANDOM.normal(size=(120, 3)) * [3, 2, 1]


@pytest.fixture(scope="module")
def converged():
    som = SOM(20, 20, training="batch", epochs=80, start="pca", sigma_decay="geometric").fit(SORTED)
    return som.quantization_error(SORTED), (som.hits(SORTED) == 0).float().mean()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"training": "online"}, {"order": "cycle"}])
def test_sorted_clusters_get_as_good_a_map_as_long_batch_training_gives(options, converged):
    error, dead = converged
    som = SOM(20, 20, **options).fit(SORTED)
    assert som.quantization_error(SORTED) < 1.05 * error
    assert (som.hits(SORTED) == 0).float().mean() < dead + 0.1
    assert (som.classify(SORTED, som.labels(SORTED, CLASSES)) == CLASSES).mean() > 0.99


def test_the_length_follows_the_map_and_the_data():
    assert SOM(4, 4, training="online").fit(SMALL).settings.steps == 10_000
    assert SOM(10, 10, training="online").fit(SMALL).settings.steps == 50_000
    assert SOM(3, 3, training="online").fit(SORTED).settings.steps == 18_000
    assert SOM(4, 4, order="cycle").fit(SORTED).settings.steps == len(SORTED)
    assert SOM(4, 4, order="cycle").fit(SMALL).settings.steps == 84 * len(SMALL)
    with pytest.warns(UserWarning, match="last 19,900 samples"):
        SOM(4, 4, order="cycle", steps=100).fit(SORTED)


@pytest.mark.parametrize(
    ("options", "training"),
    [({}, "batch"), ({"epochs": 3}, "batch"), ({"steps": 9}, "online"), ({"rate_end": 0.1}, "online")],
)
def test_no_given_setting_goes_unread(options, training):
    assert SOM(**options).settings.training == training


@pytest.mark.parametrize(
    ("options", "bits"),
    [
        ({"steps": 10_000}, 195646683464),
        ({"steps": 10_000, "order": "cycle", "start": "sample", "feature_weights": [1, 2, 3]}, 195691977420),
        ({"epochs": 20, "training": "batch"}, 195679100021),
    ],
)
def test_a_given_length_gives_the_weights_of_the_first_release(options, bits):
    """Release 0.1.0 gave these sums of the weights' bits, when it was not told the length."""
    data = np.random.default_rng(1).integers(0, 100, (300, 3)) / 7
    assert SOM(6, 5, 2, device="cpu", **options).fit(data).weights.view(torch.int32).sum() == bits


def test_minds_keep_the_experiments_schedule():
    settings = Minds(2, 30, 30).settings
    assert (settings.steps, settings.sigma_decay) == (10_000, "linear")


def test_several_starts_order_a_small_map_better_than_one(monkeypatch):
    several = SOM(8, 8, 20).fit(SMALL)
    assert torch.equal(several.weights[:3], SOM(8, 8, 3).fit(SMALL).weights)
    assert len(several.weights.unique(dim=0)) > 10
    monkeypatch.setattr("gpusom.maps.defaults.MOST_TRIES", 1)
    one = SOM(8, 8, 20).fit(SMALL)
    assert several.topographic_error(SMALL).mean() < 0.7 * one.topographic_error(SMALL).mean()
    assert several.quantization_error(SMALL).mean() < 1.03 * one.quantization_error(SMALL).mean()


def test_a_rare_cluster_is_not_sampled_away():
    data = np.concatenate([SORTED, 60 + RANDOM.normal(size=(40, 8))])
    assert SOM(12, 12, sigma_end=0.3).fit(data).weights.max() > 55


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"training": "online"}, {"scale": True}, {"start": "pca"}])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 3)])
def test_one_sample_and_a_constant_column_are_learnt(shape, options):
    np.testing.assert_allclose(SOM(*shape, **options).fit([[3, 0.1]]).weights.cpu()[0, -1], [3, 0.1], rtol=1e-6)
    weights = SOM(*shape, **options).fit(np.column_stack([SMALL, np.full(120, 0.7)])).weights
    assert weights.dtype == torch.float32 and weights.isfinite().all()
    np.testing.assert_allclose(weights[..., 3].cpu(), 0.7, rtol=1e-6)


def test_a_refused_fit_leaves_the_map_as_it_was():
    som = SOM(4, 3, scale=True).fit(SMALL)
    before = som.bmu(SMALL)
    with pytest.raises(GpusomError, match="no values"):
        som.fit(SMALL * [1, 1000, np.nan])
    assert torch.equal(som.bmu(SMALL), before)
