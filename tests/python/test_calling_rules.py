"""Random calls, against what NumPy's own ufuncs do with the same arguments."""

from typing import Any

import ferry
import numpy as np
import pytest
from numpy.testing import assert_array_equal

NUMBERS = [np.dtype(code) for code in "?bBhHiIlLefdgFD"]


def disguise(random: np.random.Generator, values: Any) -> Any:
    """The same values, with random strides, byte order and alignment."""
    dtype = values.dtype.newbyteorder() if random.random() < 0.2 else values.dtype
    if random.random() < 0.4 or values.ndim == 0:
        return values.astype(dtype)
    order = random.permutation(values.ndim)
    steps = random.choice([1, 1, 2, -1, -3], values.ndim)
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps)]
    room = np.zeros(int(np.prod(shape)) * dtype.itemsize + 1, np.uint8)
    whole: Any = np.ndarray(shape, dtype, room.data, int(random.random() < 0.2))
    view = whole[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = values
    return view


def random_shape(random: np.random.Generator) -> tuple[int, ...]:
    return tuple(random.choice([0, 1, 2, 3, 5, 9], random.integers(4), p=[0.03, 0.17, 0.2, 0.2, 0.2, 0.2]))


def random_input(random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    if random.random() < 0.1:
        shape = random_shape(random)
    elif random.random() < 0.5:
        shape = tuple(
            size if random.random() < 0.7 else 1 for size in shape[random.integers(len(shape) + 1) :]
        )
    values = np.array(random.integers(-50, 50, shape), random.choice(list("dddfilb")))
    return values.tolist() if random.random() < 0.15 and values.size else disguise(random, values)


def wave(x: Any, k: Any, out: Any = None) -> Any:
    x, k = np.asarray(x, float), np.asarray(k, float)
    return np.subtract(k * x, x * x, out=out)


@pytest.mark.parametrize("block_bytes", [64 << 20, 100])
def test_broadcasting_strides_and_out(
    m: ferry.Module, device: str, block_bytes: int, monkeypatch: Any
) -> None:
    monkeypatch.setattr(ferry._call, "BLOCK_BYTES", block_bytes)
    random = np.random.default_rng(block_bytes)
    outcomes = []
    for _ in range(150):
        shape = random_shape(random)
        x, k = random_input(random, shape), random_input(random, shape)
        out = (
            disguise(random, np.full(shape, 7, random.choice(list("ddf")))) if random.random() < 0.5 else None
        )
        try:
            expected = wave(x, k, None if out is None else out.copy())
        except ValueError:
            with pytest.raises(ValueError, match="shape"):
                m.wave(x, k, out=out, device=device)
            assert out is None or (out == 7).all()
            outcomes.append("refused")
            continue
        found = m.wave(k=k, x=x, out=out, device=device)
        assert type(found) is type(expected) and found.shape == expected.shape
        assert found.dtype == np.float64 if out is None else found is out
        assert_array_equal(found, expected)
        outcomes.append("agreed")
    assert outcomes.count("refused") > 3 and outcomes.count("agreed") > 100


def test_out_may_overlap_inputs(m: ferry.Module, device: str) -> None:
    random = np.random.default_rng(1)
    for _ in range(100):
        starts, steps = random.integers(200, 204, 3), random.choice([1, 1, 1, -1, 2], 3)
        ours = random.integers(-9, 9, 400).astype(float)
        numpys = ours.copy()
        x, k, out = (ours[start::step][:90] for start, step in zip(starts, steps))
        m.wave(x, k, out=out, device=device)
        wave(*(numpys[start::step][:90] for start, step in zip(starts, steps)))
        assert_array_equal(ours, numpys)


def succeeds(function: Any, *arguments: Any, **keywords: Any) -> bool:
    try:
        function(*arguments, **keywords)
    except TypeError:
        return False
    return True


@pytest.mark.parametrize("given", NUMBERS, ids=str)
def test_casts_are_those_of_a_ufunc(m: ferry.Module, given: np.dtype[Any]) -> None:
    values = np.ones(3, given)
    for function, other in (m.wave, 2), (m.halve, 2), (m.mix, 2):
        types = list(function.dtypes.values())
        exact = np.ones(3, types[0])
        allowed = succeeds(np.add, values, exact, dtype=types[0], casting="safe")
        assert succeeds(function, values, other, device="cpu") == allowed
        allowed = succeeds(np.add, exact, exact, out=values.copy())
        assert succeeds(function, exact, other, out=values.copy(), device="cpu") == allowed


def test_python_numbers_need_only_fit(m: ferry.Module) -> None:
    assert repr(m.halve(3.0, True)) == repr(np.float32(1.5))
    assert m.wave(np.float64(3), np.float64(5)) == 6
    assert not succeeds(m.halve, np.float64(3), 2)
    assert m.is_odd([1, 2, -(2**31)]).tolist() == [True, False, False]
    assert m.is_odd(range(3)).tolist() == [False, True, False]
    for large in 2**31, [0, -(2**31) - 1], 2**70:
        with pytest.raises(OverflowError, match="'n' of is_odd is .* out of bounds for int32"):
            m.is_odd(large)
    with pytest.raises(OverflowError):
        m.mix(-1, 0)
    for wrong in 1.0, [1, 2.5], "1", None, 1j:
        with pytest.raises(TypeError, match="'n' of is_odd"):
            m.is_odd(wrong)


def test_integers_keep_every_bit(m: ferry.Module, device: str) -> None:
    a, b = [2**64 - 1, 1, 2**63 + 1], [-(2**63), 2**53 + 1, 2**63 - 1]
    expected = [(3 * p + q) % 2**64 for p, q in zip(a, b)]
    assert m.mix(a, b, device=device).tolist() == expected
    assert m.mix(np.array(a, np.uint64), np.array(b), device=device).tolist() == expected


def test_mistakes_are_named(m: ferry.Module) -> None:
    x = np.ones(3)
    fixed = np.frombuffer(bytes(24))
    for kind, message, call in [
        (TypeError, "no value for 'k'", lambda: m.wave(x)),
        (TypeError, "takes 2 arguments", lambda: m.wave(x, x, x)),
        (TypeError, "two values for 'x'", lambda: m.wave(x, x, x=x)),
        (TypeError, "no parameter 'where'", lambda: m.wave(x, x, where=True)),
        (TypeError, "masked", lambda: m.wave(np.ma.masked_less(x, 0), 1)),
        (TypeError, "must be an array, not list", lambda: m.wave(x, x, out=[0, 0, 0])),
        (ValueError, "read-only", lambda: m.wave(x, x, out=fixed)),
        (ferry.Error, "'gup' is not a device", lambda: m.wave(x, x, device="gup")),
        (ferry.Error, "first cannot be called on arrays", lambda: m.first(x)),
        (AttributeError, "no function 'wove'.*wave", lambda: m.wove),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_parameters_keep_their_names(m: ferry.Module) -> None:
    assert m.keyed(lambda_=5, device=2) == m.keyed(**{"lambda": 5.0, "device": 2.0}) == 3


def test_overloads_go_by_type(m: ferry.Module) -> None:
    given = [np.float32(1), np.ones(1)[0], 1.0, 1, np.int16(1)]
    assert [m.size_of(value, device="cpu") for value in given] == [4, 8, 8, -8, -8]
    with pytest.raises(TypeError, match="no overload"):
        m.size_of(1j)


def test_other_kinds_of_array(m: ferry.Module) -> None:
    import array

    class OnlyDlpack:
        def __dlpack__(self, **options: Any) -> Any:
            return np.arange(3.0).__dlpack__()

        def __dlpack_device__(self) -> tuple[int, int]:
            return 1, 0

    out = array.array("d", [0, 0, 0])
    assert m.wave(OnlyDlpack(), memoryview(array.array("i", [3, 4, 5])), out=out) is out
    assert list(out) == [0, 3, 6]


def test_lua(lua: ferry.Module, device: str) -> None:
    x = np.arange(6).reshape(2, 3)
    assert_array_equal(lua.wave(x, k=[1, 2, 3], device=device), wave(x, [1, 2, 3]))
    assert lua.pick(np.array([True, False]), 2, device=device).tolist() == [2, -2]
    assert lua.wave(1, 2**60) == 2.0**60
    for inexact in 2**53 + 1, np.array([0, -(2**60) - 1]):
        with pytest.raises(OverflowError, match="no Lua number"):
            lua.wave(1, inexact)
    with pytest.raises(ferry.Error, match="model.lua:3.*a negative number"):
        lua.checked([1, -1], device=device)
