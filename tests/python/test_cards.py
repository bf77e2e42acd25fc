"""Arrays of other libraries. With no GPU, a small library keeps its arrays on the emulated one."""

from typing import Any

import ferry
import numpy as np
import pytest
from numpy.testing import assert_array_equal


class Emulated:
    """The array type, and its namespace."""

    device = None
    float64, float32, int32 = np.float64, np.float32, np.int32

    def __init__(self, array: Any) -> None:
        self.array = array

    @staticmethod
    def empty(shape: Any, dtype: Any, device: None) -> "Emulated":
        return Emulated(np.empty(shape, dtype))

    def __array_namespace__(self) -> type:
        return Emulated

    def __dlpack__(self, stream: int) -> Any:
        return self.array.__dlpack__()

    def __getitem__(self, index: Any) -> "Emulated":
        return Emulated(self.array[index])

    def __setitem__(self, index: Any, other: "Emulated") -> None:
        self.array[index] = other.array

    def sum(self, axis: int) -> Any:
        return self.array.sum(axis)

    def tolist(self) -> Any:
        return self.array.tolist()


@pytest.fixture(params=["emulated", "cupy", "torch"])
def send(request: pytest.FixtureRequest, has_gpu: bool, monkeypatch: Any) -> Any:
    """Copies a NumPy array to the device."""
    if request.param == "emulated":
        monkeypatch.setattr(
            ferry._card, "device_of", lambda one: "emulated" if type(one) is Emulated else None
        )
        return lambda values: Emulated(values.copy())
    if not has_gpu:
        pytest.skip("there is no GPU")
    library = pytest.importorskip(request.param)
    return library.asarray if request.param == "cupy" else lambda values: library.asarray(values).cuda()


def test_nothing_crosses_the_bus(m: ferry.Module, send: Any) -> None:
    values = np.arange(100_000.0)
    x = send(values)
    found = m.wave(x, 3)
    report = ferry.last_report()
    assert type(found) is type(x) and report.bytes_to_device + report.bytes_from_device < 4096
    assert_array_equal(found.tolist(), 3 * values - values**2)
    assert ferry.sum(m.larger, x, 0) == values.sum()
    assert m.larger(x, 7, out=found) is found and m.larger(found, x[1:2], out=found).tolist()[:9] == [
        7
    ] * 8 + [8]
    assert m.wave(found, 1, out=found).tolist()[:9] == [-42] * 8 + [-56]
    with pytest.raises(ferry.Error, match="asked to run on cpu"):
        m.wave(x, 3, device="cpu")


def test_broadcasts_casts_and_overlaps(m: ferry.Module, send: Any) -> None:
    values = np.arange(12.0).reshape(3, 4)
    x = send(values)
    found = m.larger(x[:, ::2], send(np.array([[1], [5], [9]], np.int32)))
    assert found.tolist() == [[1, 2], [5, 6], [9, 10]]
    assert m.larger(x[0], np.array([3, 2, 1, 0])).tolist() == [3, 2, 2, 3]
    m.larger(x[:2], 2, out=x[1:])
    m.larger(-1, [7, 8, 9], out=x[:, 0])
    assert x.tolist() == [[7, 1, 2, 3], [8, 2, 2, 3], [9, 5, 6, 7]]
    assert m.widen(x[0])["value"].tolist() == [8, 2, 3, 4]
    with pytest.raises(TypeError, match="cast safely"):
        m.halve(x, 1)


def test_pointers(m: ferry.Module, send: Any) -> None:
    values = np.arange(12.0)
    assert m.dot(send(values.reshape(4, 3)), np.ones(3), 3).tolist() == [3, 12, 21, 30]
    smoothed = send(np.full(12, -1.0))
    ferry.for_each(m.smooth, 10, send(values), smoothed, 0.5)
    assert smoothed.tolist() == [-1, *range(1, 11), -1]


def test_a_failure_leaves_updated_arrays_alone(m: ferry.Module, send: Any) -> None:
    counts = send(np.array([10, 20, 30], np.int32))
    m.count_root(send(np.array([0.0, 4, 9])), counts)
    with pytest.raises(ferry.Error, match="domain_error: a negative number"):
        m.count_root(send(np.array([0.0, 4, -9])), counts)
    assert counts.tolist() == [11, 23, 34]


def test_a_busy_stream_is_waited_for(m: ferry.Module, has_gpu: bool) -> None:
    if not has_gpu:
        pytest.skip("there is no GPU")
    cupy = pytest.importorskip("cupy")
    late = cupy.ElementwiseKernel(
        "float64 x", "float64 y", "for (auto t = clock64(); clock64() - t < 200000000;) {} y = x;"
    )
    for stream in cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True):
        with stream:
            x = cupy.zeros(100)
            m.larger(x, 1)
            late(7.0, x)
            assert m.larger(x, 1).tolist() == [7] * 100


def test_jax(m: ferry.Module, has_gpu: bool, monkeypatch: Any) -> None:
    if not has_gpu:
        pytest.skip("there is no GPU")
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(4, dtype=jnp.float32)
    first, second = m.halve(x, 1), m.halve(x[:2, None], jnp.arange(2))
    assert type(first) is type(x) and (first.tolist(), second.tolist()) == (
        [0, 0.5, 1, 1.5],
        [[0, 0], [1, 0.5]],
    )
    with pytest.raises(ValueError, match="read-only"):
        m.halve(x, 1, out=first)
