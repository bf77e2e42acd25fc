"""Loops and reductions over a loaded function."""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._array import Array
from ._call import Call, meet, take_options
from ._function import Function
from ._operands import Launch, Operand
from ._signature import Overload


def require_loaded(function: object, caller: str) -> None:
    if not isinstance(function, Function):
        raise TypeError(f"ferry.{caller} takes a function from ferry.load, not {type(function).__name__}")


def _check_loop(overload: Overload, count: int) -> None:
    index = overload.parameters[0] if overload.parameters else None
    if index is None or index.is_pointer or index.core or index.dtype.kind not in "iu":
        raise TypeError(
            f"ferry.for_each needs a function whose first parameter is an integer, not {overload}"
        )
    if not overload.result.is_void:
        raise TypeError(f"ferry.for_each needs a function that returns nothing, not {overload}")
    most = min(np.iinfo(index.dtype).max + 1, 2**56)
    if not 0 <= count <= most:
        raise ValueError(f"a loop over {overload} has from 0 to {most} items, not {count}")


def _place_whole(operand: Operand, operands: list[Operand], places: dict[Any, int], launch: Launch) -> int:
    """Pointers to one array stay pointers to one array, even if that is a copy."""
    if not operand.parameter.is_pointer:
        if operand.outer:
            raise ValueError(f"{operand.label} takes one value, but was given the shape {operand.outer}")
        return operand.place((), (), True, launch)[0]
    for other in operands:
        if other.parameter.is_pointer and meet(operand, other):
            is_written = operand.parameter.is_written or other.parameter.is_written
            is_real = operand.is_exact and other.is_exact
            if is_real and operand.is_on_card:
                is_real = operand.bounds == other.bounds
            if is_written and not is_real and operand.shares_memory(other):
                raise ValueError(
                    f"{operand.label} and {other.label} overlap, and one would have to be copied"
                )
    if not (operand.is_on_card and operand.is_exact):
        return operand.place(operand.outer, (), True, launch)[0]
    if operand.bounds not in places:
        places[operand.bounds] = operand.place(operand.outer, (), True, launch)[0]
    return places[operand.bounds]


def for_each(function: Function, count: int, /, *arguments: Any, **keywords: Any) -> None:
    """Calls `function(i, *arguments)` for each i below `count`, in parallel and in any order.

    A pointer parameter is given its whole array. Nothing checks the function's indices against its size.
    """
    require_loaded(function, "for_each")
    count = operator.index(count)
    if len(function._overloads) == 1:
        _check_loop(function._overloads[0], count)
    overload, operands, others = function._choose(1, arguments, keywords)
    _check_loop(overload, count)
    launch = Launch(take_options(others, operands, overload))
    places: dict[Any, int] = {}
    written_first = sorted(operands, key=lambda operand: not operand.parameter.is_written)
    addresses = {operand: _place_whole(operand, operands, places, launch) for operand in written_first}
    overload.entry.for_each(count, [addresses[operand] for operand in operands], launch.options)
    launch.finish()


def _call_for_terms(function: Function, caller: str, arguments: tuple[Any, ...], keywords: Any) -> Call:
    require_loaded(function, caller)
    overload, operands, others = function._choose(0, arguments, keywords)
    if "out" in others:
        raise TypeError(f"ferry.{caller} takes no out")
    if overload.result.is_void:
        raise TypeError(f"ferry.{caller} needs a function that returns something, not {overload}")
    return Call(overload, operands, others)


def _add_reals(part: Any, options: _native.Options) -> float:
    """Terms that came to the host are added there."""
    if isinstance(part, Array):
        return _native.sum(part._storage.address, part.size, part.dtype.itemsize, options)
    return _native.sum(_native.address_of(part), part.size, part.itemsize, _native.Options("cpu", 0))


def sum(function: Function, /, *arguments: Any, **keywords: Any) -> Any:
    """The sum of `function(*arguments)` over all the items, which are never all in memory at once."""
    call = _call_for_terms(function, "sum", arguments, keywords)
    result = call.overload.result
    if result.dtype.kind not in "biufc":
        raise TypeError(f"ferry.sum cannot add {result.spelling}; use ferry.reduce")
    zero = np.zeros((0, *(size or 0 for size in result.core)), result.dtype).sum(axis=0)
    totals: list[Any] = []
    for part in call.parts():
        if not isinstance(part, (np.ndarray, Array)):
            totals.append(np.array(part.sum(axis=0).tolist(), zero.dtype)[()])
        elif result.dtype.char in "fd" and not result.core:
            totals.append(_add_reals(part, call.options))
        else:
            totals.append((part.read() if isinstance(part, Array) else part).sum(axis=0))
    if result.dtype.char in "fd" and not result.core:
        rough = builtins.sum(totals)
        return result.dtype.type(math.fsum(totals) if math.isfinite(rough) else rough)
    return np.sum([zero, *totals], axis=0, dtype=zero.dtype)


def reduce(
    function: Function, /, *arguments: Any, initial: Any, combine: Callable[[Any, Any], Any], **keywords: Any
) -> Any:
    """Combines `initial` and the results of `function(*arguments)`, in order, as a binary tree.

    `combine` must be associative, and need not commute. It is a loaded function, or a ufunc such as
    `numpy.maximum`.
    """
    call = _call_for_terms(function, "reduce", arguments, keywords)
    names = {"device", "threads"} - {parameter.name for parameter in call.overload.parameters}
    options = {name: keywords[name] for name in names & set(keywords) if isinstance(combine, Function)}
    total = initial
    for part in call.parts():
        values = part.to_numpy() if isinstance(part, Array) else part
        last = []
        while len(values) > 1:
            if len(values) % 2:
                last.append(values[-1])
            values = combine(values[:-1:2], values[1::2], **options)
        for subtree in [values[0], *reversed(last)]:
            total = combine(total, subtree, **options)
    return total
