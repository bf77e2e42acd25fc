"""Runs ordinary C, C++ and Lua functions over arrays, on a GPU or on every core and SIMD lane of the CPU.

>>> m = ferry.load_string("double wave(double x, double k) { return k * x * x; }", "wave.c")
>>> m.wave(numpy.arange(4.0), k=2)
array([ 0.,  2.,  8., 18.])
"""

from . import _native
from ._algorithms import for_each, reduce, sum
from ._array import Array, Resident
from ._errors import Error
from ._function import Function
from ._integrals import Integral, integrate
from ._module import Module, load, load_string
from ._reports import DeviceInfo, Report, devices, last_report

__version__ = _native.version()
__all__ = [
    "Array",
    "DeviceInfo",
    "Error",
    "Function",
    "Integral",
    "Module",
    "Report",
    "Resident",
    "devices",
    "for_each",
    "integrate",
    "last_report",
    "load",
    "load_string",
    "reduce",
    "sum",
]
