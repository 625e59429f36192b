import numpy as np
import pytest
import torch

import gpusom
from gpusom import SOM, GpusomError
from gpusom.stimuli import stimulus_set_of

DATA = np.random.default_rng(0).integers(0, 100, (60, 3))
MASK = np.random.default_rng(1).random(DATA.shape) < 0.2
MASKED = np.ma.array(np.where(MASK, -9999, DATA), mask=MASK)
GAPS = np.where(MASK, np.nan, DATA)
WEIGHTS = np.random.default_rng(2).uniform(0, 100, (2, 12, 3))


@pytest.mark.parametrize("masked", [MASKED, list(MASKED)])
def test_masked_values_are_missing(masked):
    assert torch.equal(SOM(3, 4, steps=100).fit(masked).weights, SOM(3, 4, steps=100).fit(GAPS).weights)
    assert torch.equal(gpusom.bmu(WEIGHTS, masked), gpusom.bmu(WEIGHTS, GAPS))
    assert MASKED.data.min() == -9999


def test_masked_stimuli_and_labels_are_missing():
    experiment = gpusom.Experiment(stimuli={"kind": MASKED, "missing": "drop"})
    assert stimulus_set_of(experiment.stimuli).rows == (~MASK.any(1)).sum()
    labels = np.ma.array(["a", "a", "b"], mask=[True, True, False])
    assert SOM.from_weights([[0.0], [9.0]], 1, 2).labels([[0], [1], [2]], labels).tolist() == [["b", None]]


@pytest.mark.parametrize(("weights", "empty"), [(None, [np.nan] * 3), ([1, 1, 0], [np.nan, np.nan, 5])])
def test_empty_rows_count_in_no_error_hit_or_label(weights, empty):
    som = SOM.from_weights(WEIGHTS, 3, 4, feature_weights=weights)
    padded = np.concatenate([DATA, [empty] * 40])
    for measure in (som.quantization_error, som.topographic_error, som.hits):
        torch.testing.assert_close(measure(padded), measure(DATA))
        torch.testing.assert_close(measure(np.stack([padded, padded[::-1]])), measure(DATA))
    assert som.labels(padded, ["a"] * 60 + ["b"] * 40).tolist() == som.labels(DATA, ["a"] * 60).tolist()
    assert som.hits([empty]).sum() == 0
    with pytest.raises(GpusomError, match="all are missing"):
        som.quantization_error([empty])
