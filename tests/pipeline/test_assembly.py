import numpy as np
import pytest

from streamnb.decisions.rules import padded
from streamnb.pipeline.assembly import CHANCES, CLASSES, TOP, UNIT, WIDTH, rank


@pytest.mark.parametrize("count", [2, 3, 15, 16, 17, 119])
def test_classes_are_ranked_as_a_stable_sort_would(count):
    chances = (np.random.default_rng(count).integers(0, 8, (300, count)) / 8).astype(np.float32)
    order = np.argsort(-chances, axis=1, kind="stable")[:, :TOP].astype(np.int32)
    rows, answers = padded(chances, count), np.empty((300, WIDTH), np.int32)
    rows[:, count:] = 9
    rank(rows, count, order[:, 0].copy(), np.zeros(300, np.int32), np.zeros(300, np.float32), answers)
    assert answers[:, CLASSES : CLASSES + TOP].tolist() == [([*own, -1])[:TOP] for own in order.tolist()]
    assert (answers[:, CHANCES : CHANCES + count] == UNIT * np.take_along_axis(chances, order, 1)).all()
