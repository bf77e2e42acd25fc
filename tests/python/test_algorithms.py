import functools
import math
from typing import Any

import ferry
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def test_for_each_gives_whole_arrays(m: ferry.Module, device: str) -> None:
    a, b = np.arange(5000) ** 2, np.zeros(10000)
    ferry.for_each(m.smooth, 4998, a, b[::2], w=0.5, device=device)
    assert_array_equal(b[2:-2:2], (a[:-2] + a[2:]) / 2)
    assert ferry.last_report().items == 4998 and not b[1::2].any()
    numbers = np.zeros(256, np.int32)
    ferry.for_each(m.number, 256, numbers, device=device)
    assert_array_equal(numbers, range(256))


def test_for_each_refuses(m: ferry.Module) -> None:
    a = np.zeros(300)
    arguments: Any
    for kind, message, arguments in [
        (ValueError, "from 0 to 256 items", (m.number, 257, a.astype("i4"))),
        (ValueError, "not -1", (m.smooth, -1, a, a, 1)),
        (ValueError, "takes one value", (m.smooth, 1, a, a, [1, 2])),
        (ValueError, "overlap", (m.smooth, 1, a, a[::2], 1)),
        (TypeError, "must be float64", (m.smooth, 1, a, a.astype("f4"), 1)),
        (TypeError, "first parameter is an integer", (m.wave, 1, 2.0)),
        (TypeError, "from ferry.load", (print, 1)),
    ]:
        with pytest.raises(kind, match=message):
            ferry.for_each(*arguments)


def test_sums(m: ferry.Module, device: str, monkeypatch: Any) -> None:
    assert ferry.sum(m.larger, [1e16, 1, -1e16, 1], -np.inf, device=device) == 2
    assert ferry.sum(m.wave, [], 1, device=device) == 0
    assert ferry.sum(m.mix, [2**60, 1], 0, device=device) == 3 * 2**60 + 3
    monkeypatch.setattr(ferry._call, "BLOCK_BYTES", 1000)
    x, k = np.arange(40.0)[:, None], np.arange(7)
    assert ferry.sum(m.wave, x, k=k, device=device) == (k * x - x * x).sum()
    assert ferry.sum(m.is_odd, range(1001), device=device) == 500


@pytest.mark.parametrize("count", [0, 1, 23])
def test_reduce_keeps_the_order(m: ferry.Module, device: str, count: int) -> None:
    def times(p: Any, n: int) -> Any:
        return (p[0] * n + p[1]) % 2**32, p[0], (p[2] * n + p[3]) % 2**32, p[2]

    initial = np.array((2, 0, 1, 3), m.step.dtypes["return"])[()]
    found = ferry.reduce(m.step, range(count), initial=initial, combine=m.times, device=device)
    assert found.tolist() == functools.reduce(times, range(count), (2, 0, 1, 3))
    assert (
        ferry.reduce(m.wave, range(count), 8, initial=-1, combine=np.maximum) == {0: -1, 1: 0, 23: 16}[count]
    )


def test_integrals(m: ferry.Module, device: str) -> None:
    k = np.linspace(0, 5, 6).reshape(2, 3)
    found = ferry.integrate(m.wave, 0, 1, args=(k,), device=device)
    assert_allclose(found.value, k / 2 - 1 / 3, rtol=1e-13)
    assert found.converged.all() and (found.error < 1e-10).all() and (found.reason == "").all()


def test_other_integrals(m: ferry.Module) -> None:
    assert ferry.integrate(m.wave, [0, 0], [1, 2]).value == pytest.approx(1 / 3)
    assert_allclose(ferry.integrate(m.line, 0, 2, {"terms": [[1, 0], [0, 3]]}).value, [2, 6])
    failed = ferry.integrate(m.pole, 0, 1)
    assert not failed.converged and "diverge" in failed.reason
    with pytest.raises(TypeError, match="must be float or double"):
        ferry.integrate(m.is_odd, 0, 1)


def test_ctypes(m: ferry.Module) -> None:
    import ctypes

    pointer = m.checked_root.ctypes
    assert (pointer.restype, pointer.argtypes) == (ctypes.c_double, (ctypes.c_double,))
    assert pointer(2) == math.sqrt(2)


def test_scipy(m: ferry.Module) -> None:
    scipy, integrate = pytest.importorskip("scipy"), pytest.importorskip("scipy.integrate")
    assert integrate.quad(scipy.LowLevelCallable(m.checked_root.ctypes), 0, 1)[0] == pytest.approx(2 / 3)
