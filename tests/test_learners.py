import itertools

import numpy as np
import pytest
from support import small

import gpusom
from gpusom.maps.bayesian import dowman, tenenbaum, tenenbaum_on_grid

RANDOM = np.random.default_rng(0)


def average(hypotheses, likelihood, probes):
    weights = np.array([likelihood(cells) for cells in hypotheses])
    return [weights @ [probe in cells for cells in hypotheses] / weights.sum() for probe in probes]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_boxes_on_a_grid_equal_a_sum_over_all_boxes(count):
    spans = [range(low, high + 1) for low in range(6) for high in range(low, 6)]
    boxes = [set(itertools.product(*sides)) for sides in itertools.product(spans, spans)]
    examples = RANDOM.integers(1, 5, (3, count, 2))
    probes = list(itertools.product(range(6), range(6)))
    padded = np.concatenate([(examples + 0.5) / 6, np.full((3, 1, 2), np.nan)], 1)
    for own, found in zip(examples, tenenbaum_on_grid(padded, (np.array(probes) + 0.5) / 6, 6), strict=True):
        seen = set(map(tuple, own))
        np.testing.assert_allclose(
            found, average(boxes, lambda box, seen=seen: (seen <= box) / len(box) ** count, probes)
        )


def test_the_closed_form_equals_a_sum_over_fine_intervals():
    assert tenenbaum([[[0, 0], [1, 2], [1, 1]]], [[0.5, 1], [2, 1], [2, -1]])[0].tolist() == pytest.approx(
        [1, 1 / 4, 1 / 9]
    )
    left, right = np.meshgrid(*[(np.arange(3000) + 0.5) / 100] * 2)  # how far an interval reaches beyond [0, 1]
    weight = (1 + left + right) ** -5.0  # a prior of 1/size, and four examples
    expected = [weight[right > gap].sum() / weight.sum() for gap in (0.2, 1)]
    assert tenenbaum([[[0], [1], [0.3], [0.6]]], [[1.2], [2]])[0].tolist() == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("examples", [[3], [11, 0, 1], [2, 2, 3, 4, 9]])
def test_arcs_equal_a_sum_over_all_arcs(examples):
    arcs = list({frozenset((start + k) % 12 for k in range(size)) for start in range(12) for size in range(1, 13)})
    expected = average(
        arcs, lambda arc: np.prod([0.8 * (hue in arc) / len(arc) + 0.2 / 12 for hue in examples]), range(12)
    )
    np.testing.assert_allclose(
        dowman([(np.array(examples) + 0.5) / 12], (np.arange(12) + 0.5) / 12, 12, 0.8)[0], expected
    )


def test_every_learner_gains_from_examples_in_any_batch():
    base = small({"task": "learners", "repetitions": 10, "map.steps": 2000, "channels.word_width": 8})
    result = gpusom.sweep(base, {"lesson.learner": ["som", "tenenbaum", "dowman"], "lesson.examples": [1, 30]})
    accuracy = result.summary["naming_accuracy"].to_numpy().reshape(3, 2)
    assert (accuracy[:, 1] > accuracy[:, 0] + 0.05).all() and accuracy[:, 1].min() > 0.85
    for point in (1, 3, 5):
        alone = gpusom.run(result.plan.points[point].replace({"first_repetition": 4, "repetitions": 1}))
        assert alone.runs["coverage"][0] == result.runs["coverage"][10 * point + 4]
