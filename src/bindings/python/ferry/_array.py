"""Host data that stays on a GPU between calls."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _native
from ._casting import NumpyArray

Bounds = tuple[int, int]


def bounds_of(address: int, shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> Bounds:
    """An array's first byte, and the one after its last."""
    if 0 in shape:
        return address, address
    begin, end = address, address + itemsize
    for size, stride in zip(shape, strides):
        if stride < 0:
            begin += (size - 1) * stride
        else:
            end += (size - 1) * stride
    return begin, end


def overlap(first: Bounds, second: Bounds) -> bool:
    return max(first[0], second[0]) < min(first[1], second[1])


class _Bytes:
    """Shows NumPy an Array's memory, and keeps alive what that needs."""

    def __init__(self, storage: _native.Storage, size: int, hold: object, writable: bool) -> None:
        self._kept = hold, storage
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": "|u1",
            "data": (storage.address, not writable),
        }


class Array:
    """An array that stays on the GPU between calls, and moves only when the host or another device wants it.

    `Array(values)` copies an array, and `Array(count)` or `Array.zeros(shape)` starts as zeros. A function
    that is given one returns one.
    """

    __module__ = "ferry"

    def __init__(self, values: Any, dtype: Any = None) -> None:
        if isinstance(values, (int, np.integer)):
            self._allocate((int(values),), np.dtype(dtype))
        else:
            given = np.asarray(values, dtype)
            self._allocate(given.shape, given.dtype.newbyteorder("="))
            self.write()[...] = given

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...], dtype: Any = float) -> Array:
        array = cls.__new__(cls)
        array._allocate(np.broadcast_shapes(shape), np.dtype(dtype))
        return array

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.hasobject:
            raise TypeError("a ferry.Array cannot hold Python objects")
        if min(shape, default=0) < 0:
            raise ValueError(f"a ferry.Array cannot have the shape {shape}")
        self._size = max(math.prod(shape) * dtype.itemsize, 1)
        self._storage = _native.Storage(self._size)
        # Its contents may be out of date, so only a holder may look at them.
        self._unheld = self._as_numpy(shape, dtype, None, True)

    def _as_numpy(self, shape: tuple[int, ...], dtype: Any, hold: object, writable: bool) -> NumpyArray:
        return np.ndarray(shape, dtype, np.asarray(_Bytes(self._storage, self._size, hold, writable)).data)

    def _view(self, writable: bool) -> NumpyArray:
        hold = _native.Hold(self._storage.address, self._storage.address + self._size, writable)
        return self._as_numpy(self.shape, self.dtype, hold, writable)

    def read(self) -> NumpyArray:
        """A read-only view of the contents. While a view exists, every call copies the array."""
        return self._view(False)

    def write(self) -> NumpyArray:
        """A view through which the host can change the contents."""
        return self._view(True)

    def to_numpy(self) -> NumpyArray:
        """A copy of the contents."""
        return self.read().copy()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._unheld.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._unheld.dtype

    @property
    def ndim(self) -> int:
        return self._unheld.ndim

    @property
    def size(self) -> int:
        return self._unheld.size

    def __len__(self) -> int:
        return len(self._unheld)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_numpy())

    def __getitem__(self, index: Any) -> Any:
        """A copy of those elements, which is read-only so that nobody takes it for a view."""
        part = self.read()[index].copy()
        if isinstance(part, np.ndarray):
            part.flags.writeable = False
        return part

    def __setitem__(self, index: Any, values: Any) -> None:
        self.write()[index] = values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        view = self.read()
        return np.asarray(view, dtype) if copy is False else np.array(view, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self.to_numpy(),)

    def __repr__(self) -> str:
        return f"ferry.Array(shape={self.shape}, dtype={self.dtype})"


_promised: dict[int, list[Bounds]] = {}


def is_promised(bounds: Bounds) -> bool:
    return any(overlap(bounds, one) for promise in list(_promised.values()) for one in promise)


class Resident:
    """A promise that only ferry's calls touch these NumPy arrays during a `with` block.

    They then stay on the GPU from their first call, and are back on the host when the block ends.
    """

    __module__ = "ferry"

    def __init__(self, *arrays: NumpyArray) -> None:
        for array in arrays:
            if not isinstance(array, np.ndarray) or array.dtype.hasobject:
                raise TypeError(f"ferry.Resident takes NumPy arrays of numbers, not {type(array).__name__}")
            if not array.flags.forc:
                raise ValueError(
                    "ferry.Resident takes only contiguous arrays; give it the one that this views"
                )
        self._arrays = arrays
        self._promises: list[_native.Promise] = []

    def __enter__(self) -> Resident:
        if id(self) in _promised:
            raise RuntimeError("this ferry.Resident is already in force")
        starts = map(_native.address_of, self._arrays)
        all_bounds = [(start, start + array.nbytes) for start, array in zip(starts, self._arrays)]
        self._promises = [_native.Promise(*bounds) for bounds in all_bounds]
        _promised[id(self)] = all_bounds
        return self

    def __exit__(self, *failure: object) -> None:
        while self._promises:
            self._promises.pop().end()
        _promised.pop(id(self), None)
