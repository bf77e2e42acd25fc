"""An argument, checked against its parameter, and how its bytes reach a launch."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _casting, _native
from ._array import Array, Bounds, bounds_of, is_promised
from ._casting import NumpyArray
from ._signature import Parameter

Shape = tuple[int, ...]
Block = tuple[Any, ...]  # an index that picks neighbouring items

# Column::Access
SHARED, READ, WRITE, UPDATE, ADDRESS = range(5)


class Launch:
    """What must last until a launch has ended, and what must then be done if it succeeded."""

    def __init__(self, options: _native.Options) -> None:
        self.options = options
        self.kept: list[object] = []
        self.afterwards: list[Callable[[], None]] = []

    def finish(self) -> None:
        for step in self.afterwards:
            step()


def allocate(shape: Shape, parameter: Parameter) -> NumpyArray:
    if parameter.alignment <= 16:
        return (np.empty if parameter.dtype.names is None else np.zeros)(shape, parameter.dtype)
    room = np.zeros(math.prod(shape) * parameter.dtype.itemsize + parameter.alignment, np.uint8)
    return np.ndarray(shape, parameter.dtype, room.data, -_native.address_of(room) % parameter.alignment)


class Operand:
    """Its shape is `outer`, which broadcasts, and then `core`, which is one item's."""

    is_on_card = False
    is_kept = False  # ferry keeps it on a GPU, so its bytes on the host may be out of date

    def __init__(
        self, parameter: Parameter, label: str, value: Any, shape: Shape, dtype: np.dtype[Any], writable: bool
    ) -> None:
        self.parameter = parameter
        self.label = label
        self.value = value
        self.shape = shape
        self.dtype = dtype
        use: Literal["read", "write", "update"]
        use = "write" if parameter.is_result else "update" if parameter.is_written else "read"
        _casting.check_cast(parameter.dtype, dtype, use, label)
        if parameter.is_written and not writable:
            remedy = "" if parameter.is_result else "; if the function only reads it, declare it const"
            raise ValueError(f"{label} is read-only{remedy}")
        self.outer: Shape = shape
        self.core: Shape = ()
        if parameter.core:
            split = max(len(shape) - len(parameter.core), 0)
            self.outer, self.core = shape[:split], shape[split:]
            sizes = zip(parameter.core, self.core)
            if len(shape) < len(parameter.core) or any(want not in (None, have) for want, have in sizes):
                ending = ", ".join("any" if size is None else str(size) for size in parameter.core)
                raise ValueError(f"{label} has the shape {shape}, which must end in ({ending})")
        self.element_size = math.prod(self.core) * parameter.dtype.itemsize
        self.count = math.prod(self.outer)
        self.address = 0
        self.bounds: Bounds = (0, 0)
        self.is_exact = False  # it is laid out as the function wants it

    def place(self, shape: Shape, block: Block, in_place: bool, launch: Launch) -> tuple[int, bool]:
        """Lays out its elements for those items. `in_place` says that items must get their real addresses.

        Returns where they are, and whether items are to get the addresses.
        """
        raise NotImplementedError

    def copied(self) -> Operand:
        raise NotImplementedError

    def shares_memory(self, other: Operand) -> bool:
        """For one whose bounds overlap."""
        return True


class HostOperand(Operand):
    def __init__(self, parameter: Parameter, label: str, value: Any, array: NumpyArray) -> None:
        flags = array.flags
        super().__init__(parameter, label, value, array.shape, array.dtype, flags.writeable)
        self.array = array
        self.address = _native.address_of(array)
        self.bounds = bounds_of(self.address, array.shape, array.strides, array.itemsize)
        self.is_kept = isinstance(value, Array) or is_promised(self.bounds)
        self.is_exact = (
            flags.c_contiguous and array.dtype == parameter.dtype and self.address % parameter.alignment == 0
        )
        if parameter.is_written and any(
            step == 0 and size > 1 for size, step in zip(array.shape, array.strides)
        ):
            if array.size:
                raise ValueError(f"{label} is a broadcast view, so items would write to one place")

    def hold(self) -> object:
        """While the result lasts, NumPy may use the array."""
        return _native.Hold(*self.bounds, self.parameter.is_written) if self.is_kept else None

    def place(self, shape: Shape, block: Block, in_place: bool, launch: Launch) -> tuple[int, bool]:
        is_whole = self.count == 1 or (not block and self.count == math.prod(shape))
        if self.is_exact and is_whole:
            return self.address, in_place or (self.is_kept and self.count != 1)
        if is_whole:
            part = self.array
        elif self.count == math.prod(shape):
            part = self.array.reshape(shape + self.core)[block]  # which adds only axes of 1, so it is a view
        else:
            part = np.broadcast_to(self.array, shape + self.core)[block]
        if self.is_exact and part.flags.c_contiguous:
            return _native.address_of(part), in_place or self.is_kept
        packed = allocate(part.shape, self.parameter)
        launch.kept += packed, self.hold()
        if not self.parameter.is_result:
            _casting.copy_in(packed, part)
        if self.parameter.is_written:
            launch.afterwards.append(lambda: _casting.copy_out(packed, part))
        return _native.address_of(packed), in_place

    def copied(self) -> Operand:
        hold = self.hold()
        copy = self.array.copy()
        del hold
        return HostOperand(self.parameter, self.label, copy, copy)

    def shares_memory(self, other: Operand) -> bool:
        return isinstance(other, HostOperand) and np.shares_memory(self.array, other.array)


def _view_of(value: Any) -> NumpyArray | None:
    """An array on the value's own memory, if it has any."""
    if isinstance(value, np.generic):
        return None
    try:
        return np.asarray(memoryview(value))
    except (TypeError, BufferError):
        pass
    if hasattr(value, "__array_interface__") and not hasattr(value, "keys"):
        return np.asarray(value)
    return np.from_dlpack(value) if hasattr(value, "__dlpack__") else None


def as_numpy(value: Any, parameter: Parameter, label: str) -> NumpyArray:
    if type(value) is np.ndarray:
        return value
    if isinstance(value, Array):
        return value._unheld
    if isinstance(value, np.ndarray):
        if hasattr(value, "_mask"):
            raise TypeError(
                f"{label} is a masked array, and the function would not see the mask; use .filled()"
            )
        return np.asarray(value)
    dtype = parameter.dtype
    if parameter.is_written:
        array = _view_of(value)
        if array is None:
            remedy = "" if parameter.is_result else "; if the function only reads it, declare it const"
            raise TypeError(
                f"{label} is written to, so it must be an array, not {type(value).__name__}{remedy}"
            )
        return array
    if _casting.is_plain_python(value):
        return _casting.from_python(value, dtype, label)
    if isinstance(value, (str, bytes)):
        if parameter.is_row and dtype.kind in "iu" and dtype.itemsize == 1:
            return _casting.from_text(value, dtype)
        return np.asarray(value.encode() if dtype.kind == "S" and isinstance(value, str) else value)
    if dtype.names is not None and hasattr(value, "keys"):
        return _casting.from_columns(value, dtype, label)
    array = _view_of(value)
    return np.asarray(value) if array is None else array
