import ctypes

import _ctypes
import numpy


def agrees(library: ctypes.CDLL) -> bool:
    x = numpy.arange(1000, dtype="f8")
    k = numpy.arange(1000, dtype="i4")
    result = numpy.empty_like(x)
    library.blend_map.argtypes = [ctypes.c_size_t] + [numpy.ctypeslib.ndpointer(t) for t in ("f8", "i4", "f8")]
    return library.blend_map(len(x), x, k, result) == 0 and bool((result == x * x + k).all())


first = ctypes.CDLL("./libblend.so")
together = [agrees(first), agrees(ctypes.CDLL("./libcopy.so"))]
_ctypes.dlclose(first._handle)
print(*together, agrees(ctypes.CDLL("./libblend.so")))
