"""A loaded function, and which of its overloads a call means."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _casting, _native
from ._call import Call, make_operand
from ._errors import Error
from ._operands import HostOperand, Operand
from ._signature import Overload, Parameter

if TYPE_CHECKING:
    import inspect

    from ._module import Module


def _distance(operand: Operand) -> tuple[int, int]:
    """How far the argument's type is from the parameter's: in kind, and then in size."""
    given, wanted = operand.dtype, operand.parameter.dtype
    if _casting.is_plain_python(operand.value):
        # Python's numbers follow the arrays beside them, or else take the widest type of their kind.
        given = np.asarray(operand.value).dtype
        return int(given.kind != wanted.kind), abs(wanted.itemsize - given.itemsize)
    return int(given.kind != wanted.kind), 64 * abs(wanted.itemsize - given.itemsize)


def _ctype_of(parameter: Parameter) -> Any:
    import ctypes

    if parameter.is_pointer and (parameter.problem or parameter.dtype.kind not in "biuf"):
        return ctypes.c_void_p
    if parameter.is_void:
        return None
    if (
        parameter.problem
        or parameter.dtype.kind not in "biuf"
        or (parameter.core and not parameter.is_pointer)
    ):
        raise TypeError(f"ctypes cannot be given {parameter.spelling}")
    number = (
        ctypes.c_longdouble if parameter.dtype.char == "g" else np.ctypeslib.as_ctypes_type(parameter.dtype)
    )
    return ctypes.POINTER(number) if parameter.is_pointer else number


class Function(_native.QuickCall):
    """A function of a loaded file, which is called as a NumPy ufunc is. It keeps its module alive."""

    __module__ = "ferry"

    def __init__(self, module: Module, name: str) -> None:
        super().__init__()
        self._module = module
        self._overloads = [Overload(entry) for entry in module._source.overloads(name)]
        self._with_booleans: dict[tuple[bool, ...], Overload] = {}
        self.__name__ = self.__qualname__ = name
        self.__doc__ = "\n".join(f"{one}\n    {one.location}" for one in self._overloads) + (
            "\n\nIt is called as a NumPy ufunc is: arguments broadcast, and may be given by name."
            "\nIt also takes out=, device= and threads=."
        )
        first = self._overloads[0]
        if len(self._overloads) == 1 and not first.problem:
            self._offer(first.entry, first.result.dtype)

    def __repr__(self) -> str:
        return f"<ferry.Function {'; '.join(map(str, self._overloads))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._module.function, (self.__name__,)

    @property
    def __signature__(self) -> inspect.Signature:
        from inspect import Parameter as Slot
        from inspect import Signature

        if len(self._overloads) > 1:
            return Signature([Slot("arguments", Slot.VAR_POSITIONAL), Slot("keywords", Slot.VAR_KEYWORD)])
        (only,) = self._overloads
        slots = [
            Slot(one.keyword, Slot.POSITIONAL_OR_KEYWORD, annotation=one.spelling) for one in only.parameters
        ]
        for name in ["out", "device", "threads"][only.result.is_void :]:
            if all(name != slot.name for slot in slots):
                slots.append(Slot(name, Slot.KEYWORD_ONLY, default=None))
        return Signature(slots, return_annotation=only.result.spelling)

    def _only(self, purpose: str) -> Overload:
        if len(self._overloads) > 1:
            raise Error(
                f"{self.__name__} is overloaded, so it has no one {purpose}:\n{self.__doc__}", "usage"
            )
        return self._overloads[0]

    @property
    def dtypes(self) -> dict[str, np.dtype[Any]]:
        """The NumPy type of each parameter, or of its target, and under "return" that of the result."""
        only = self._only("set of types")
        only.require_usable()
        types = {parameter.name: parameter.dtype for parameter in only.parameters}
        return types if only.result.is_void else {**types, "return": only.result.dtype}

    @property
    def ctypes(self) -> Any:
        """The function's machine code, as for `scipy.LowLevelCallable`. A C++ exception there is fatal."""
        import ctypes

        only = self._only("address")
        if only.is_variadic or only.returns_pointer:
            raise TypeError(f"ferry has no ctypes prototype for {only}")
        prototype = ctypes.CFUNCTYPE(_ctype_of(only.result), *map(_ctype_of, only.parameters))
        pointer: Any = prototype(only.entry.native_address())
        pointer.function = self
        return pointer

    def _adapt_lua(self, overload: Overload, skipped: int, values: list[Any]) -> Overload:
        """Lua takes 0 for true, so booleans must reach it as themselves."""
        marks = [False] * skipped
        for value, parameter in zip(values, overload.parameters[skipped:]):
            if type(value) is range:
                value = _casting.from_python(value, np.dtype(np.int64), parameter.name)
            elif _casting.is_plain_python(value):
                value = np.asarray(value)
            given = make_operand(value, parameter, overload.name)
            marks.append(given.dtype.kind == "b")
            if isinstance(given, HostOperand) and given.dtype.kind in "iu" and given.dtype.itemsize == 8:
                hold = given.hold()
                _casting.check_exact_as_doubles(given.array, given.label)
                del hold
        key = tuple(marks)
        if any(key) and key not in self._with_booleans:
            self._with_booleans[key] = Overload(self._module._source.with_booleans(overload.entry, key))
        return self._with_booleans.get(key, overload)

    def _match(
        self, overload: Overload, skipped: int, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Overload, list[Operand], dict[str, Any]]:
        overload.require_usable()
        others = dict(keywords)
        values = overload.bind(skipped, arguments, others)
        if self._module._is_lua:
            overload = self._adapt_lua(overload, skipped, values)
        pairs = zip(values, overload.parameters[skipped:])
        return overload, [make_operand(value, parameter, overload.name) for value, parameter in pairs], others

    def _choose(
        self, skipped: int, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[Overload, list[Operand], dict[str, Any]]:
        """The nearest overload, operands for its parameters after `skipped`, and the other keywords."""
        if len(self._overloads) == 1:
            return self._match(self._overloads[0], skipped, arguments, keywords)
        matches, reasons = [], ""
        for overload in self._overloads:
            try:
                matches.append(self._match(overload, skipped, arguments, keywords))
            except (TypeError, ValueError, OverflowError, Error) as error:
                reasons += f"\n  {overload.location}: {error}"
        if not matches:
            raise TypeError(f"no overload of {self.__name__} takes these arguments:{reasons}")

        def cost(match: tuple[Overload, list[Operand], dict[str, Any]]) -> list[int]:
            narrowed = sum(one.dtype.itemsize < 8 for one in match[0].parameters[:skipped])
            return [len(match[2]), *map(sum, zip((0, narrowed), *map(_distance, match[1])))]

        matches.sort(key=cost)
        if len(matches) > 1 and cost(matches[0]) == cost(matches[1]):
            raise TypeError(f"these arguments suit both {matches[0][0]} and {matches[1][0]}; cast them")
        return matches[0]

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Any call that the native code does not take itself."""
        return Call(*self._choose(0, arguments, keywords)).run()
