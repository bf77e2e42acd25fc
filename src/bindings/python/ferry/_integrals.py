"""Integrals of a loaded function."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._algorithms import require_loaded
from ._call import broadcast, take_options
from ._function import Function
from ._operands import HostOperand, Launch

_METHODS = ["auto", "cubature", "sampling"]
# ferry::Integral<>
_RESULT = np.dtype(
    [
        ("value", "f8"),
        ("error", "f8"),
        ("evaluations", "i8"),
        ("converged", "?"),
        ("verdict", "u1"),
        ("point", "f8"),
    ],
    align=True,
)


class Integral(NamedTuple):
    """Each field is a number, or an array of the shape that `args` broadcast to."""

    value: Any
    error: Any
    evaluations: Any
    converged: Any
    reason: Any  # why it did not converge, or ""


def _limits_of(lower: Any, upper: Any) -> list[tuple[float, float]]:
    ends = np.broadcast_arrays(np.asarray(lower, float), np.asarray(upper, float))
    if ends[0].ndim > 1 or not 1 <= ends[0].size <= 32:
        raise ValueError("limits are numbers, or for a box lists of up to 32, one for each variable")
    return list(zip(ends[0].ravel().tolist(), ends[1].ravel().tolist()))


def integrate(
    function: Function,
    lower: float | Sequence[float],
    upper: float | Sequence[float],
    args: tuple[Any, ...] | Mapping[str, Any] = (),
    *,
    rel_tol: float = 1e-10,
    abs_tol: float | None = None,
    max_evaluations: int = 0,
    breaks: Sequence[float] = (),
    method: Literal["auto", "cubature", "sampling"] = "auto",
    seed: int = 0,
    device: str | None = None,
    threads: int | None = None,
) -> Integral:
    """Integrates over the function's first parameter or, given lists of limits, over as many as those have.

    `args` are the other arguments, in order or by name. They broadcast, and there is an integral for each
    element. Limits may be infinite. Look at `converged`: a failure to converge raises nothing.
    """
    require_loaded(function, "integrate")
    limits = _limits_of(lower, upper)
    if method not in _METHODS:
        raise ValueError(f"the method is one of {', '.join(_METHODS)}, not {method!r}")
    if not (rel_tol >= 0 and (abs_tol is None or abs_tol >= 0) and max_evaluations >= 0 and seed >= 0):
        raise ValueError("tolerances, max_evaluations and seed cannot be negative or NaN")
    if len(breaks) and len(limits) > 1:
        raise ValueError("only an integral over one variable takes breaks")
    arguments = () if isinstance(args, Mapping) else args if isinstance(args, tuple) else (args,)
    overload, operands, others = function._choose(
        len(limits), arguments, dict(args) if isinstance(args, Mapping) else {}
    )
    if others:
        raise TypeError(f"{overload} has no parameter '{next(iter(others))}' after its variables")
    reals = [*overload.parameters[: len(limits)], overload.result]
    if len(reals) <= len(limits) or any(
        one.is_pointer or one.core or one.dtype.char not in "fd" for one in reals
    ):
        raise TypeError(
            f"the result and the first {len(limits)} parameters of {overload} must be float or double"
        )
    if any(operand.is_on_card for operand in operands):
        raise TypeError("ferry.integrate takes its args from the host; copy them there")
    options = take_options({"device": device, "threads": threads}, operands, overload).for_integrals(
        rel_tol, abs_tol, int(max_evaluations), _METHODS.index(method), seed
    )

    shape = broadcast(operands)
    launch = Launch(options)
    launch.kept += [
        one.hold() for one in operands if isinstance(one, HostOperand) and not one.parameter.is_pointer
    ]
    fixed = [(one.place(shape, (), True, launch)[0], one.element_size * (one.count != 1)) for one in operands]
    count = math.prod(shape)
    found = (
        overload.entry.integrate(count, limits, list(map(float, breaks)), fixed, options) if count else b""
    )
    results = np.frombuffer(found, _RESULT).reshape(shape)
    reasons = np.full(shape, "", object)
    for verdict in set(results["verdict"][~results["converged"]].tolist()):
        reasons[results["verdict"] == verdict] = _native.describe_verdict(verdict)
    value, error, evaluations, converged = (results[name].copy()[()] for name in Integral._fields[:4])
    return Integral(value, error, evaluations, converged, reasons[()])
