import random

import pytest

from verimill.schemas.status import Proportion
from verimill.training.scores import Score, accuracy, compare


def sheet(rng, rate, images, each):
    """The student can read an image or cannot, so its questions go together."""
    return [Score(str(n), "", "", right) for n in range(images) for right in [rng.random() < rate] * each]


def test_independent_questions_get_wilsons_interval():
    scores = [Score(str(n), "", "", n < 81) for n in range(263)]
    assert accuracy(scores) == Proportion.of(81, 263)
    assert (accuracy(scores).low, accuracy(scores).high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize("each", [1, 6])
def test_intervals_cover_the_truth_even_when_questions_share_images(each):
    rng, covered, gaps, false_alarms = random.Random(each), 0, 0, 0
    for _ in range(400):
        good, poor, twin = (sheet(rng, rate, 40, each) for rate in (0.7, 0.5, 0.7))
        share, gap = accuracy(good), compare("a", good, "b", poor)
        covered += share.low <= 0.7 <= share.high
        gaps += gap.low <= 0.2 <= gap.high
        false_alarms += compare("a", good, "b", twin).p_value < 0.05
    assert 0.92 <= covered / 400 <= 0.99
    assert 0.92 <= gaps / 400 <= 0.99
    assert false_alarms / 400 <= 0.06


def test_models_that_agree_on_a_few_questions_are_not_declared_equal():
    scores = sheet(random.Random(0), 0.5, 5, 1)
    same = compare("a", scores, "b", scores)
    assert (same.difference, same.p_value) == (0, 1)
    assert same.low < -0.2 < 0.2 < same.high
