"""A loaded function's parameters, in NumPy's terms."""

from __future__ import annotations

import keyword
import os
import re
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._errors import Error

_LETTERS = {"boolean": "b", "character": "i", "signed": "i", "unsigned": "u", "floating": "f"}


class _Leaf(NamedTuple):
    steps: list[str]  # "centre.x[2]" is centre, x and [2]
    dtype: np.dtype[Any]
    offset: int


def _number_type(path: str, kind: str, size: int) -> np.dtype[Any]:
    if kind == "text":
        return np.dtype(f"S{size}")
    if kind == "extended":
        return np.dtype(np.longdouble)
    if kind in _LETTERS and size <= 8:
        return np.dtype(f"{_LETTERS[kind]}{size}")
    what = "a pointer, a union or an array of over 4,096 numbers" if kind == "opaque" else "of 128 bits"
    raise TypeError(f"{repr(path) if path else 'it'} is {'a bit-field' if kind == 'bit-field' else what}")


def _leaves_of(fields: list[_native._Field]) -> list[_Leaf]:
    leaves = []
    for path, kind, offset, size, is_complex_part in fields:
        steps = re.findall(r"\[\d+\]|[^.\[]+", path)
        dtype = _number_type(path, kind, size)
        if not (is_complex_part and dtype.kind == "f" and size >= 4):
            leaves.append(_Leaf(steps, dtype, offset))
        elif steps[-1] == "re":
            leaves.append(_Leaf(steps[:-1], np.dtype(f"c{2 * size}"), offset))
    return leaves


def _assemble(leaves: list[_Leaf], start: int, size: int | None) -> np.dtype[Any]:
    """The type of the object at `start`. Without a `size`, it ends where its last leaf does."""
    if len(leaves) == 1 and not leaves[0].steps and size in (None, leaves[0].dtype.itemsize):
        return leaves[0].dtype
    members: dict[str, list[_Leaf]] = {}
    for leaf in leaves:
        if not leaf.steps:
            raise TypeError("two of its fields have one name")
        members.setdefault(leaf.steps[0], []).append(leaf._replace(steps=leaf.steps[1:]))
    offsets = [min(leaf.offset for leaf in member) for member in members.values()]
    if "[0]" in members:
        stride = offsets[1] - offsets[0] if len(offsets) > 1 else size
        element = _assemble(members["[0]"], start, stride)
        return np.dtype((element.base, (len(members), *element.shape)))
    formats = [_assemble(member, offset, None) for member, offset in zip(members.values(), offsets)]
    layout: Any = {"names": list(members), "formats": formats, "offsets": [one - start for one in offsets]}
    if size is not None:
        layout["itemsize"] = size
    return np.dtype(layout)


class Parameter:
    """A parameter or a result. An item's element is an array of `dtype`, with the shape `core`.

    A pointer that is used as an array takes a row of any length, which is None in `core`.
    """

    def __init__(self, description: _native._Parameter, is_result: bool = False) -> None:
        name, self.spelling, size, self.alignment, is_pointer, writable, self.is_row, fields = description
        self.name = "out" if is_result else name
        self.is_result = is_result
        self.is_pointer = is_pointer and not is_result
        self.is_written = writable or is_result
        self.is_void = size == 0
        self.problem = "it points to something of no known size" if is_pointer and size == 0 else ""
        element = np.dtype(np.uint8)
        try:
            element = _assemble(_leaves_of(fields), 0, size) if size else element
        except TypeError as error:
            self.problem = str(error)
        self.dtype = element.base
        self.core: tuple[int | None, ...] = (None,) * self.is_row + element.shape

    @property
    def keyword(self) -> str:
        return self.name + "_" * keyword.iskeyword(self.name)


def _explain(parameter: Parameter) -> str:
    what = "its result" if parameter.is_result else f"its parameter '{parameter.name}'"
    remedy = "wrap it in a function that takes and returns numbers or plain structs"
    return parameter.problem and f"NumPy has no type for {what}, as {parameter.problem}; {remedy}"


class Overload:
    """One of the functions that a name may mean."""

    def __init__(self, entry: _native.Entry) -> None:
        self.entry = entry
        self.name, location, parameters, result, unmappable, self.takes_copies = entry.describe()
        self.location = os.fsdecode(location)
        self.parameters = [Parameter(description) for description in parameters]
        self.result = Parameter(result, is_result=True)
        self.returns_pointer = result[4]
        self.is_variadic = "variable number of arguments" in unmappable
        self.problem = unmappable or next(filter(None, map(_explain, [*self.parameters, self.result])), "")

    def __str__(self) -> str:
        parameters = ", ".join(f"{one.spelling} {one.name}".replace("* ", "*") for one in self.parameters)
        return f"{self.result.spelling} {self.name}({parameters})"

    def require_usable(self) -> None:
        if self.problem:
            raise Error(f"{self.location}: {self.name} cannot be called on arrays: {self.problem}")

    def bind(self, skipped: int, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """The values for the parameters after the first `skipped`. It takes theirs out of `keywords`."""
        parameters = self.parameters[skipped:]
        if len(arguments) > len(parameters):
            raise TypeError(f"{self} takes {len(parameters)} arguments here, but was given {len(arguments)}")
        values = list(arguments)
        for place, parameter in enumerate(parameters):
            name = parameter.name if parameter.name in keywords else parameter.keyword
            if place >= len(arguments):
                if name not in keywords:
                    raise TypeError(f"{self} was given no value for '{name}'")
                values.append(keywords.pop(name))
            elif name in keywords:
                raise TypeError(f"{self} was given two values for '{name}'")
        return values
