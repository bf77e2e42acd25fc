import pickle

import ferry
import numpy as np
import pytest
from numpy.testing import assert_array_equal

COUNT = 1 << 17


def moved() -> int:
    report = ferry.last_report()
    return report.bytes_to_device + report.bytes_from_device


def test_arrays_stay(m: ferry.Module, device: str) -> None:
    values = np.arange(COUNT) % 7.0
    now, following = ferry.Array(values), ferry.Array(COUNT)
    expected = [values.copy(), np.zeros(COUNT)]
    for _ in range(4):
        ferry.for_each(m.smooth, COUNT - 2, now, following, 0.5, device=device)
        expected[1][1:-1] = (expected[0][:-2] + expected[0][2:]) / 2
        now, following, expected = following, now, expected[::-1]
    assert moved() < COUNT
    result = m.larger(now, 3, device=device)
    assert isinstance(result, ferry.Array) and moved() < COUNT
    assert ferry.sum(m.larger, result, 0, device=device) == np.maximum(expected[0], 3).sum()
    assert_array_equal(m.larger(result, [[4], [5]], device=device), np.maximum(expected[0], [[4], [5]]))
    m.larger(now, 2, out=now, device=device)
    assert moved() < COUNT
    now[1] = 9
    assert m.larger(now, 3, device=device)[1] == 9
    assert_array_equal(pickle.loads(pickle.dumps(now))[2:], np.maximum(expected[0], 2)[2:])


def test_views_outlive_arrays() -> None:
    view = ferry.Array([1, 2]).read()
    assert view.tolist() == [1, 2] and not view.flags.writeable
    assert ferry.Array([]).to_numpy().shape == (0,)
    with pytest.raises(TypeError):
        ferry.Array([None])


def test_resident(m: ferry.Module, device: str) -> None:
    a, b = np.arange(8.0 * COUNT), np.zeros(8 * COUNT)
    with ferry.Resident(a, b):
        for least in range(3):
            m.larger(a, least, out=b, device=device)
        assert moved() < COUNT
        strided = m.larger(b[::COUNT], 0, device=device)
        m.larger(a, 5 * COUNT, out=b, device=device)
    assert strided.tolist() == [2, *range(COUNT, 8 * COUNT, COUNT)]
    assert_array_equal(b, np.maximum(a, 5 * COUNT))
