import numpy as np
import pytest

from streamnb.compiled import kernel, lanes


@kernel
def _apply(x, out):
    for at in range(0, len(x), lanes.LANES):
        value = lanes.load(x, at)
        lanes.prefetch(x, at + 1_000_000)
        lanes.store(out[0], at, lanes.log(value))
        lanes.store(out[1], at, lanes.exp(0 - value))
        lanes.store(out[2], at, lanes.sqrt(value) * 2 + value / 4)
        lanes.store(out[3], at, lanes.where_less(lanes.numbered(at), 20, lanes.minimum(value, 1), -1))
        lanes.store(out[4], at, lanes.splat(lanes.total(value)))
        lanes.store(out[6], at, lanes.rough_log(value))
        lanes.store(out[5], at, lanes.splat(lanes.largest(value)))


def test_lanes_agree_with_numpy():
    x = np.exp(np.random.default_rng(0).uniform(-14, 4.4, 1600)).astype(np.float32)
    out = np.empty((7, len(x)), np.float32)
    _apply(x, out)
    blocks = x.reshape(-1, 16)
    assert out[0] == pytest.approx(np.log(x), rel=1e-6, abs=2e-7)
    assert out[6] == pytest.approx(np.log(x), abs=1e-4)
    assert out[1] == pytest.approx(np.exp(-x), rel=1e-6, abs=0)
    assert out[2] == pytest.approx(np.sqrt(x) * 2 + x / 4)
    assert (out[3] == np.where(np.arange(len(x)) < 20, np.minimum(x, 1), -1)).all()
    assert out[4, ::16] == pytest.approx(blocks.sum(axis=1))
    assert (out[5, ::16] == blocks.max(axis=1)).all()


@kernel
def _shorten(x, stored, lessened, read):
    lanes.store(stored, 0, lanes.load(x, 0))
    lanes.subtract(lessened, 0, lanes.load(x, 16))
    lanes.store(read, 0, lanes.load(stored, 0))
    lanes.set_last(stored, 32, x[0])
    return lanes.last(stored, 32)


def test_int16_holds_the_nearest_value_and_never_wraps():
    x = np.zeros((2, 16), np.float32)
    x[0, :7], x[1, :4] = [0.4, 0.6, -2.7, 32767.4, 40000, -40000, 1e12], [1.6, -1.6, 5000, -5000]
    stored, lessened, read = np.zeros(32, np.int16), np.zeros(16, np.int16), np.empty(16, np.float32)
    lessened[:4] = 10, 10, -30000, 30000
    assert _shorten(x.ravel(), stored, lessened, read) == x[0, 0] == stored.view(np.float32)[-1]
    assert read[:8].tolist() == stored[:8].tolist() == [0, 1, -3, 32767, 32767, -32768, 32767, 0]
    assert lessened[:4].tolist() == [8, 12, -32768, 32767]


@pytest.mark.parametrize("kind", [np.float32, np.int16])
@pytest.mark.parametrize(("classes", "width"), [(0, 16), (15, 16), (16, 32), (30, 32), (31, 48), (119, 128)])
def test_a_table_has_aligned_rows_with_lanes_to_spare(classes, width, kind):
    table = lanes.aligned_zeros(3, lanes.width_for(classes), kind)
    assert table.shape == (3, width)
    assert table.ctypes.data % 64 == 0
