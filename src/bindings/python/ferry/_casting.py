"""Which values a parameter takes, and how they become its type.

The rules are those of NumPy 2's ufuncs: an input array must cast safely, and a result within its kind.
Python's own numbers have no size, so they need only fit. Structs are matched by their fields' names.
"""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np

NumpyArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def find_field(name: str, names: tuple[str, ...], label: str) -> str:
    """In any letter case, but an exact match wins."""
    if name in names:
        return name
    alike = [other for other in names if other.lower() == name.lower()]
    if len(alike) != 1:
        raise TypeError(f"{label} has no field '{name}'; its fields are {', '.join(names)}")
    return alike[0]


def _pair_fields(own: np.dtype[Any], users: np.dtype[Any], label: str) -> list[tuple[str, str]]:
    """For each field of the function's struct, its name there and in the user's array."""
    if own.names is None:
        raise TypeError(f"{label} has fields, but the function's type is {own}")
    if users.names is None:
        raise TypeError(f"{label} is {users}, but must have the fields {', '.join(own.names)}")
    # With `t` and `T` in the struct, the user's `T` stands for one of them only.
    spare = tuple(name for name in users.names if name not in own.names)
    for name in own.names:
        if name not in users.names and sum(other.lower() == name.lower() for other in spare) != 1:
            raise TypeError(f"{label} has no field '{name}'; its fields are {', '.join(users.names)}")
    return [(name, name if name in users.names else find_field(name, spare, label)) for name in own.names]


def check_cast(
    own: np.dtype[Any], users: np.dtype[Any], use: Literal["read", "write", "update"], label: str
) -> None:
    """Raises TypeError unless the user's type can serve for the function's own."""
    if own == users:
        return
    if own.shape != users.shape:
        raise TypeError(f"{label} has the shape {users.shape}, but must have {own.shape}")
    own, users = own.base, users.base
    if own.names is not None or users.names is not None:
        for name, match in _pair_fields(own, users, label):
            check_cast(own[name], users[match], use, f"the field '{match}' of {label}")
    elif (own.kind == "S") != (users.kind == "S"):
        raise TypeError(f"{label} is {users}, but must be {own}")
    elif use == "update" and not np.can_cast(users, own, "equiv"):
        raise TypeError(f"{label} is {users}, but the function may write there, so it must be {own}")
    elif use == "write" and not np.can_cast(own, users, "safe" if own.kind == "S" else "same_kind"):
        raise TypeError(f"{label} is {users}, and the result cannot be cast safely to that from {own}")
    elif use == "read" and not np.can_cast(users, own, "safe"):
        raise TypeError(f"{label} is {users}, which cannot be cast safely to {own}; use .astype('{own}')")


def copy_in(own: NumpyArray, users: NumpyArray) -> None:
    if own.dtype.names is None or own.dtype == users.dtype:
        own[...] = users
    else:
        for name, match in _pair_fields(own.dtype, users.dtype, "an array"):
            copy_in(own[name], users[match])


def copy_out(own: NumpyArray, users: NumpyArray) -> None:
    if own.dtype.names is None:
        users[...] = own
    else:
        for name, match in _pair_fields(own.dtype, users.dtype, "an array"):
            copy_out(own[name], users[match])


def is_plain_python(value: object) -> bool:
    return type(value) in (float, int, bool, complex, list, tuple, range) or (
        isinstance(value, int) and not isinstance(value, np.generic)  # as an IntEnum is
    )


def from_python(value: Any, dtype: np.dtype[Any], label: str) -> NumpyArray:
    """Python's numbers, or nested lists of them, as that type. Anything else keeps its own."""
    if type(value) is float and dtype.kind == "f":
        return np.array(value, dtype)
    is_range = type(value) is range and max(abs(value.start), abs(value.stop), abs(value.step)) < 2**52
    found = np.arange(value.start, value.stop, value.step) if is_range else np.asarray(value)
    if dtype.kind not in "biufc":
        return found
    kind = found.dtype.kind if found.size else "b"
    if kind == "O" or (kind == "f" and dtype.kind in "iu"):
        # NumPy has no integer type for some mixtures of large integers.
        objects = np.array(value, dtype=object)
        if all(isinstance(one, (int, np.integer)) for one in objects.flat):
            found, kind = objects, "i"
    if kind not in {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}[dtype.kind]:
        what = {"i": "int", "u": "int", "f": "float", "c": "complex"}.get(kind, "no number")
        raise TypeError(f"{label} is {what}, which cannot be cast safely to {dtype}")
    if dtype.kind in "iu" and found.size:
        limits = np.iinfo(dtype)
        for extreme in int(found.min()), int(found.max()):
            if not limits.min <= extreme <= limits.max:
                raise OverflowError(f"{label} is {extreme}, which is out of bounds for {dtype}")
    return found.astype(dtype, copy=False)


def from_columns(table: Any, dtype: np.dtype[Any], label: str) -> NumpyArray:
    """A dictionary or a data frame, with a number or an array for each field, as an array of structs."""
    names = tuple(name for name in table.keys() if isinstance(name, str))
    given = np.dtype([(name, np.uint8) for name in names])
    columns = {}
    for name, match in _pair_fields(dtype, given, label):
        value, field, where = table[match], dtype[name], f"the field '{match}' of {label}"
        if field.base.names is not None and hasattr(value, "keys"):
            column = from_columns(value, field.base, where)
        else:
            column = from_python(value, field.base, where) if is_plain_python(value) else np.asarray(value)
        check_cast(field.base, column.dtype, "read", where)
        if column.shape[max(column.ndim - field.ndim, 0) :] != field.shape:
            raise ValueError(f"{where} has the shape {column.shape}, which must end in {field.shape}")
        columns[name] = column
    shapes = [column.shape[: column.ndim - dtype[name].ndim] for name, column in columns.items()]
    structs = np.zeros(np.broadcast_shapes(*shapes), dtype)
    for name, column in columns.items():
        copy_in(structs[name], column)
    return structs


def from_text(text: str | bytes, dtype: np.dtype[Any]) -> NumpyArray:
    """As a C string."""
    return np.frombuffer((text.encode() if isinstance(text, str) else text) + b"\0", dtype)


def check_exact_as_doubles(integers: NumpyArray, label: str) -> None:
    """Lua has only doubles, and would take a large integer for its neighbour."""
    for extreme in (int(integers.min()), int(integers.max())) if integers.size else ():
        if abs(extreme) > 2**53:
            for large in map(int, integers[(integers > 2**53 - 1) | (integers < 1 - 2**53)].flat):
                if int(float(large)) != large:
                    raise OverflowError(f"{label} is {large}, which no Lua number holds")
