from typing import Any

import ferry
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def test_structs_are_matched_by_name(m: ferry.Module, device: str) -> None:
    bodies = np.zeros(
        4, [("MASS", "i1"), ("spare", "f8"), ("at", [("y", ">f4"), ("x", "f4")], 2), ("tag", "S2")]
    )
    bodies["MASS"], bodies["tag"] = range(4), b"a\x02"
    bodies["at"]["x"], bodies["at"]["y"] = [10, 20], np.arange(8).reshape(4, 2)
    found = m.weigh(bodies, np.array([[1], [2]]), device=device)
    assert found.dtype.names == ("re", "im")
    assert found["re"].tolist() == [[11, 13, 15, 17], [12, 16, 20, 24]]
    assert found["im"][1].tolist() == [1, 2, 3, 4]
    assert m.weigh.dtypes["body"].itemsize == 48
    table = {"tag": b"a\x02", "at": {"x": [10, 20], "y": bodies["at"]["y"]}, "mass": [0, 1, 2, 3]}
    assert_array_equal(m.weigh(table, 2, device=device), found[1])


def test_wrong_structs_are_refused(m: ferry.Module) -> None:
    dtype: Any
    for dtype, message in [
        ([("x", "f4")], "no field 'y'"),
        ([("x", "f4"), ("y", "f4")], "field 'y' .* must be float64"),
        ("f8", "must have the fields x, y"),
    ]:
        with pytest.raises(TypeError, match=message):
            m.push(np.zeros(2, dtype), 1)


def test_a_pointer_updates_its_element(m: ferry.Module, device: str) -> None:
    for dtype in m.push.dtypes["point"], [("y", "f8"), ("spare", "i1"), ("x", "f4")]:
        points = np.ones(6, dtype)
        assert m.push(points, np.arange(6), device=device) is None
        m.push(points[::2], 10, device=device)
        assert points["y"].tolist() == [11, 2, 13, 4, 15, 6] and (points["x"] == 1).all()
    with pytest.raises(ValueError, match="cannot be broadcast"):
        m.push(points[:1], [1, 2])
    points.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        m.push(points, 1)


def test_complex_and_aligned_types(m: ferry.Module, device: str) -> None:
    assert m.square([1 + 2j, 3], device=device).tolist() == [-3 + 4j, 9]
    wide = m.widen([1, 2, 3], device=device)
    assert wide["value"].tolist() == [2, 3, 4] and wide.ctypes.data % 64 == 0


def test_pointers_take_rows(m: ferry.Module, device: str) -> None:
    rows, weights = np.arange(24.0).reshape(2, 4, 3), np.array([1.0, -2, 4])
    for given in rows, np.asfortranarray(rows), rows[:, ::-1].astype("i4"):
        assert_array_equal(m.dot(given, weights, 3, device=device), given @ weights)
    assert_array_equal(m.dot(rows[:, :1], rows[0], 3, device=device), rows[:, 0] @ rows[0].T)
    assert_array_equal(m.ends(rows, device=device), rows[..., ::2])
    with pytest.raises(ValueError, match=r"must end in \(3\)"):
        m.ends(rows[..., :2])
    assert m.letter("abc", [2, 3], device=device).tolist() == [ord("c"), 0]


def test_written_rows_do_not_disturb_inputs(m: ferry.Module, device: str) -> None:
    rows = np.arange(15.0).reshape(5, 3)
    expected = np.cumsum(rows[:-1], axis=1)
    m.running(rows[:-1], rows[1:], 3, device=device)
    assert_array_equal(rows[1:], expected)


def test_a_result_that_is_passed_on_is_not_taken_for_a_table(m: ferry.Module) -> None:
    x, whole = np.array([1.5, 2.5]), np.zeros(2)
    with pytest.raises(ValueError, match="last axis is a row"):
        m.split(x, whole)
    m.split(x, whole[..., None])
    assert whole.tolist() == [1, 2]
