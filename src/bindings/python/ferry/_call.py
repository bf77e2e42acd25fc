"""One call over arrays: its shape, what overlaps, and the launches that it takes."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _card, _native
from ._array import Array, overlap
from ._errors import Error
from ._operands import (
    ADDRESS,
    READ,
    SHARED,
    UPDATE,
    WRITE,
    Block,
    HostOperand,
    Launch,
    Operand,
    Shape,
    allocate,
    as_numpy,
)
from ._signature import Overload, Parameter

# Arrays that must be converted or broadcast are laid out this much at a time.
BLOCK_BYTES = 64 << 20


def make_operand(value: Any, parameter: Parameter, function: str) -> Operand:
    label = f"'{parameter.name}' of {function}"
    device = _card.device_of(value)
    if device is not None:
        return _card.CardOperand(parameter, label, value, device)
    return HostOperand(parameter, label, value, as_numpy(value, parameter, label))


def take_options(keywords: dict[str, Any], operands: list[Operand], overload: Overload) -> _native.Options:
    """From the keywords that named no parameter."""
    device, threads = keywords.pop("device", None), operator.index(keywords.pop("threads", None) or 0)
    if keywords:
        raise TypeError(f"{overload} has no parameter '{next(iter(keywords))}'")
    if not isinstance(device, (str, type(None))):
        raise TypeError(f"device must be a name such as 'cpu' or 'gpu:0', not {type(device).__name__}")
    if not 0 <= threads < 2**31:
        raise ValueError(f"there cannot be {threads} threads")
    return _native.Options(_card.choose_device(operands, device), threads)


def broadcast(operands: list[Operand]) -> Shape:
    shapes = {operand.outer for operand in operands} - {()}
    if len(shapes) <= 1:
        return shapes.pop() if shapes else ()
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        given = ", ".join(f"{operand.label} {operand.outer}" for operand in operands if operand.outer)
        raise ValueError(f"these shapes could not be broadcast together: {given}") from None


def meet(first: Operand, second: Operand) -> bool:
    return (
        first is not second and first.is_on_card == second.is_on_card and overlap(first.bounds, second.bounds)
    )


def _split(shape: Shape, most: int) -> Iterator[tuple[Block, int]]:
    """Blocks of at most `most` items, in order, each with its count."""
    if math.prod(shape) <= most:
        yield (), math.prod(shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    inner = math.prod(shape[axis + 1 :])
    step = most // inner
    for leading in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*leading, slice(start, start + step)), min(step, shape[axis] - start) * inner


class Call:
    """Making one checks everything, and writes nothing."""

    def __init__(self, overload: Overload, inputs: list[Operand], keywords: dict[str, Any]) -> None:
        self.overload = overload
        self.inputs = inputs
        out = keywords.pop("out", None)
        out = out[0] if type(out) is tuple and len(out) == 1 else out
        if out is not None and overload.result.is_void:
            raise TypeError(f"{overload} returns nothing, so it takes no out")
        self.out = None if out is None else make_operand(out, overload.result, overload.name)
        operands = inputs if self.out is None else [*inputs, self.out]
        self.options = take_options(keywords, operands, overload)
        self.shape = broadcast(operands)
        self.count = math.prod(self.shape)
        self.card = next((operand for operand in operands if isinstance(operand, _card.CardOperand)), None)
        for written in operands:
            if written.parameter.is_written:
                self._check_shape(written)
                self._keep_apart(written, operands)

    def _check_shape(self, written: Operand) -> None:
        parameter = written.parameter
        if parameter.is_result:
            if written.outer != self.shape:
                raise ValueError(
                    f"{written.label} has the shape {written.outer}, but the call has {self.shape}"
                )
        elif parameter.is_row and written.shape == self.shape and self.count > 1:
            # A pointer to one number is taken for a row if the function passes it on, as to sincos.
            raise ValueError(
                f"{written.label} may be used as an array, so its last axis is a row; add [..., None] to give "
                "each item one element, or declare it const if it is a table that the function only reads"
            )
        elif written.count < self.count and not (parameter.is_row and written.count == 1):
            raise ValueError(
                f"{written.label} may be written to, so it cannot be broadcast from {written.outer} to "
                f"{self.shape}; if the function only reads it, declare it const"
            )

    def _keep_apart(self, written: Operand, operands: list[Operand]) -> None:
        """Items see their inputs as they were before the call."""
        for place, other in enumerate(operands):
            if not meet(written, other):
                continue
            if other.parameter.is_written:
                if written.shares_memory(other):
                    raise ValueError(f"{written.label} and {other.label} overlap, and both are written to")
                continue
            # A round on a GPU may be run again, and must then find its inputs unchanged.
            is_copied = not (other.parameter.is_pointer or other.is_on_card)
            is_alike = written.is_exact and other.is_exact and written.count == other.count
            if not (is_copied and is_alike and written.bounds == other.bounds):
                self.inputs[place] = other.copied()

    def _make_result(self, shape: Shape, is_kept: bool) -> Operand:
        result, label = self.overload.result, f"the result of {self.overload.name}"
        shape += tuple(size or 0 for size in result.core)
        if self.card is not None and _card.can_hold(result.dtype):
            made = _card.allocate_like(self.card.value, shape, result.dtype)
            return _card.CardOperand(result, label, made, self.card.device, is_own=True)
        made = Array.zeros(shape, result.dtype) if is_kept else allocate(shape, result)
        return HostOperand(result, label, made, as_numpy(made, result, label))

    def _blocks(self, operands: list[Operand], spare_bytes: int) -> Iterator[tuple[Block, int]]:
        for one in operands:
            if one.count != 1 and not (one.is_exact and one.count == self.count):
                spare_bytes += one.element_size
        if self.count:
            is_whole = spare_bytes == 0 or self.card is not None
            yield from _split(self.shape, self.count if is_whole else max(BLOCK_BYTES // spare_bytes, 1))

    def _column(self, operand: Operand, shape: Shape, block: Block, launch: Launch) -> _native._Column:
        parameter = operand.parameter
        # The host can read a number that is left in place, and so foresee which parts of rows items will use.
        is_number = operand.count == 1 and not (parameter.is_written or operand.is_on_card)
        in_place = (parameter.is_pointer or is_number) and not self.overload.takes_copies
        address, in_place = operand.place(shape, block, in_place, launch)
        if in_place:
            return address, operand.element_size if operand.count != 1 else 0, 1, ADDRESS
        if parameter.is_written:
            return (
                address,
                operand.element_size,
                parameter.alignment,
                WRITE if parameter.is_result else UPDATE,
            )
        return address, operand.element_size, parameter.alignment, READ if operand.count != 1 else SHARED

    def _launch(
        self, operands: list[Operand], block: Block, items: range, part: Operand | None = None
    ) -> None:
        """`part` takes the results of this block alone."""
        launch = Launch(self.options)
        columns = [self._column(operand, self.shape, block, launch) for operand in operands]
        if part is not None:
            columns.append(self._column(part, part.outer, (), launch))
        try:
            self.overload.entry.map(len(items), columns, self.options)
        except Error as error:
            error.item = None if error.item is None else items.start + error.item
            raise
        launch.finish()

    def run(self) -> Any:
        result = self.out
        if result is None and not self.overload.result.is_void:
            result = self._make_result(self.shape, any(isinstance(one.value, Array) for one in self.inputs))
        operands = self.inputs if result is None else [*self.inputs, result]
        done = 0
        for block, count in self._blocks(operands, 0):
            self._launch(operands, block, range(done, done + count))
            done += count
        if result is None:
            return None
        is_scalar = self.out is None and not result.shape and type(result.value) is np.ndarray
        return result.value[()] if is_scalar else result.value

    def parts(self) -> Iterator[Any]:
        """The results in order, as flat arrays of a bounded size."""
        result = self.overload.result
        is_kept = any(one.is_kept for one in self.inputs)
        element_size = result.dtype.itemsize * math.prod(size or 0 for size in result.core)
        done = 0
        for block, count in self._blocks(self.inputs, 0 if is_kept else element_size):
            part = self._make_result((count,), is_kept)
            self._launch(self.inputs, block, range(done, done + count), part)
            done += count
            yield part.value
