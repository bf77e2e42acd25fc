"""Arrays that another library keeps on a GPU. They come through DLPack, and it makes the results."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

import numpy as np

from . import _native
from ._array import Array, bounds_of
from ._errors import Error
from ._operands import ADDRESS, READ, WRITE, Block, Launch, Operand, Shape
from ._signature import Parameter

_GPU_KINDS = (2, 13)  # DLPack's numbers for a card's own memory and for managed memory
_LETTERS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
# The array's library has this stream wait for its own, and ferry's stream follows this one.
_DEFAULT_STREAM = 1


def device_of(value: Any) -> str | None:
    """ferry's name for the GPU that holds the value, if one does."""
    if type(value) is np.ndarray or not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = value.__dlpack_device__()
    return f"gpu:{index}" if kind in _GPU_KINDS else None


@functools.cache
def _library_of_type(kind: type) -> str:
    names = {base.__module__.partition(".")[0] for base in kind.__mro__}
    return next(iter(names & {"cupy", "torch"}), "jax" if names & {"jax", "jaxlib"} else "")


def _library_name(value: Any) -> str:
    kind: type = type(value)
    return _library_of_type(kind)


def export(value: Any, is_out: bool) -> tuple[str, object] | None:
    """For the native code: the device and a capsule, if the value is on a card and may be used so."""
    device = device_of(value)
    if device is None or (is_out and _library_name(value) == "jax"):
        return None
    return device, value.__dlpack__(stream=_DEFAULT_STREAM)


def _namespace(value: Any) -> Any:
    if _library_name(value) == "torch":
        return sys.modules["torch"]
    if not hasattr(value, "__array_namespace__"):
        raise TypeError(
            f"ferry cannot make a {type(value).__name__}; give out=, and contiguous arrays of one shape"
        )
    return value.__array_namespace__()


def allocate_like(value: Any, shape: Shape, dtype: np.dtype[Any]) -> Any:
    if _library_name(value) == "cupy":
        with value.device:
            return sys.modules["cupy"].empty(shape, dtype)
    library = _namespace(value)
    return library.empty(shape, dtype=getattr(library, dtype.name), device=value.device)


def can_hold(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" and dtype.char not in "gG"


class CardOperand(Operand):
    is_on_card = True

    def __init__(
        self, parameter: Parameter, label: str, value: Any, device: str, is_own: bool = False
    ) -> None:
        """`is_own` says that ferry has just made it, and so may fill it even if its library is JAX."""
        self.device = device
        self._capsule = value.__dlpack__(stream=_DEFAULT_STREAM)
        address, sizes, steps, code, itemsize = _native.describe_tensor(self._capsule)
        if code not in _LETTERS or not itemsize:
            raise TypeError(f"{label} is {value.dtype}, for which NumPy has no type")
        shape, dtype = tuple(sizes), np.dtype(f"{_LETTERS[code]}{itemsize}")
        writable = not parameter.is_written or is_own or _library_name(value) != "jax"
        super().__init__(parameter, label, value, shape, dtype, writable)
        if is_own and dtype != parameter.dtype:
            raise TypeError(
                f"{label} must be {parameter.dtype}, but its library made {dtype}; in JAX, enable x64"
            )
        dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        steps = steps or dense
        if (
            parameter.is_written
            and self.count
            and any(step == 0 and size > 1 for size, step in zip(shape, steps))
        ):
            raise ValueError(f"{label} is a broadcast view, so items would write to one place")
        self.address = address
        self.bounds = bounds_of(address, shape, tuple(step * itemsize for step in steps), itemsize)
        is_dense = all(size == 1 or step == want for size, step, want in zip(shape, steps, dense))
        self.is_exact = is_dense and dtype == parameter.dtype and address % parameter.alignment == 0

    def _packed(self, shape: Shape) -> CardOperand:
        dtype = self.parameter.dtype
        if _library_name(self.value) == "jax":
            packed = _namespace(self.value).broadcast_to(self.value.astype(dtype), shape).copy()
        else:
            packed = allocate_like(self.value, shape, dtype)
            if not self.parameter.is_result:
                packed[...] = self.value
        return CardOperand(self.parameter, self.label, packed, self.device, is_own=True)

    def copied(self) -> Operand:
        return self._packed(self.shape)

    def place(self, shape: Shape, block: Block, in_place: bool, launch: Launch) -> tuple[int, bool]:
        is_whole = self.count in (1, math.prod(shape))
        packed = (
            self
            if self.is_exact and is_whole
            else self._packed(self.shape if is_whole else shape + self.core)
        )
        launch.kept.append(packed)
        address = packed._stage(launch) if in_place else packed.address | _native.ON_DEVICE
        if packed is not self and self.parameter.is_written:
            launch.afterwards.append(lambda: self.value.__setitem__(..., packed.value))
        return address, in_place

    def _stage(self, launch: Launch) -> int:
        """Items know only the host's addresses. An Array has those, and the copy to it stays on the card."""
        stage = Array.zeros(self.shape, self.dtype)
        launch.kept.append(stage)
        word = min(self.dtype.itemsize, self.parameter.alignment, 8)
        count = self.count * self.element_size // word
        on_card, staged = self.address | _native.ON_DEVICE, (stage._storage.address, word, 1, ADDRESS)
        _native.copy(count, [(on_card, word, word, READ), staged], launch.options)
        if self.parameter.is_written:
            back = [staged, (on_card, word, word, WRITE)]
            launch.afterwards.append(lambda: _native.copy(count, back, launch.options))
        return stage._storage.address


def choose_device(operands: list[Operand], asked: str | None) -> str | None:
    """Arrays on a card decide where a call runs."""
    cards = {operand.device for operand in operands if isinstance(operand, CardOperand)}
    if len(cards) > 1:
        raise Error(f"the arrays are on several devices: {', '.join(sorted(cards))}", "usage")
    for card in cards:
        if asked is not None and asked.lower() not in ("auto", "gpu", card):
            raise Error(f"the call was asked to run on {asked}, but its arrays are on {card}", "usage")
        return card
    return asked
