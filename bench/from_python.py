"""from_python.py cpu|host|card LIBRARY [SCALE]: times whole calls, each of which makes its own result.

`host` and `card` both run on the GPU, and say where the arrays are. CuPy compiles ferry's C source.
"""

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import numpy as np

SOURCE = Path(__file__).parent / "inputs" / "from_python.c"
DEPTH = 64
NODES = DEPTH + 2
Ufunc = Callable[..., Any]


def black_scholes(spot: float, strike: float, rate: float, sigma: float, years: float) -> float:
    deviation = sigma * math.sqrt(years)
    upper = (math.log(spot / strike) + rate * years) / deviation + 0.5 * deviation
    owed, scale = strike * math.exp(-rate * years), -0.7071067811865476
    return 0.5 * (spot * math.erfc(scale * upper) - owed * math.erfc(scale * (upper - deviation)))


def on_lattice(spot: float, strike: float, rate: float, sigma: float, years: float, worth: Any) -> float:
    jump = sigma * math.sqrt(years / DEPTH)
    rise, growth = math.exp(jump), math.exp(rate * years / DEPTH)
    chance = (growth * rise - 1) / (rise * rise - 1)
    if_up, if_down, bottom = chance / growth, (1 - chance) / growth, spot * math.exp(-DEPTH * jump)
    for node in range(NODES):
        worth[node] = 0
    for level in range(DEPTH, -1, -1):
        price = bottom
        for node in range(level + 1):
            held = if_up * worth[node + 1] + if_down * worth[node]
            worth[node] = held if held > strike - price else strike - price
            price *= rise * rise
        bottom *= rise
    return worth[0]


def make_lattice(place: str) -> Ufunc:
    """Numba has one way to make a local array for each device."""
    from numba import cuda, float64, njit

    walk = njit(on_lattice, inline="always") if place == "cpu" else cuda.jit(on_lattice, device=True)

    def on_cpu(spot: float, strike: float, rate: float, sigma: float, years: float) -> float:
        return walk(spot, strike, rate, sigma, years, np.empty(NODES))

    def on_gpu(spot: float, strike: float, rate: float, sigma: float, years: float) -> float:
        return walk(spot, strike, rate, sigma, years, cuda.local.array(NODES, float64))

    return on_cpu if place == "cpu" else on_gpu


def newton(mean: float, eccentricity: float) -> float:
    anomaly = math.pi
    for _ in range(50):
        step = (anomaly - eccentricity * math.sin(anomaly) - mean) / (1 - eccentricity * math.cos(anomaly))
        anomaly -= step
        if abs(step) < 1e-12:
            break
    return anomaly


def in_ferry(name: str, inputs: int, place: str) -> Ufunc:
    import ferry

    function = ferry.load(SOURCE, flags=["-march=native"])[name]
    return lambda *arrays: function(*arrays, device="cpu" if place == "cpu" else "gpu")


def in_numba(name: str, inputs: int, place: str) -> Ufunc:
    np.row_stack = np.vstack  # type: ignore[attr-defined]  # numba-cuda still uses the name
    import numba

    function = {"black_scholes": black_scholes, "lattice": make_lattice(place), "newton": newton}[name]
    signature = f"float64({', '.join(['float64'] * inputs)})"
    return numba.vectorize([signature], target="parallel" if place == "cpu" else "cuda")(function)


def in_cupy(name: str, inputs: int, place: str) -> Ufunc:
    import cupy

    source = re.sub(
        "^double ", "__device__ double ", SOURCE.read_text().partition("\n")[2], flags=re.MULTILINE
    )
    names = [f"x{k}" for k in range(inputs)]
    parameters, call = ", ".join(f"float64 {one}" for one in names), f"y = {name}({', '.join(names)})"
    kernel = cupy.ElementwiseKernel(parameters, "float64 y", call, f"each_{name}", preamble=source)
    return kernel if place == "card" else lambda *arrays: kernel(*map(cupy.asarray, arrays)).get()


def measure(name: str, arrays: list[Any], place: str, library: str) -> None:
    function = {"ferry": in_ferry, "numba": in_numba, "cupy": in_cupy}[library](name, len(arrays), place)
    if place == "card":
        import cupy

        arrays = [cupy.asarray(array) for array in arrays]

    def call() -> Any:
        results = function(*arrays)
        if place == "card":
            cupy.cuda.runtime.deviceSynchronize()
        return results

    results = call()
    seconds = min(harness.best_seconds(lambda: harness.seconds_for(call)) for _ in range(2))
    results = cupy.asarray(results).get() if place == "card" else results
    print(f"{name.replace('_', '-')} {seconds:.9f} {np.abs(results).sum():.15g}")


if __name__ == "__main__":
    place, library = sys.argv[1:3]
    count = int((1 << (22 if place == "cpu" else 24)) * float(sys.argv[3] if len(sys.argv) > 3 else 1))
    measure("black_scholes", harness.contracts(count), place, library)
    measure("lattice", harness.contracts(count // 16), place, library)
    measure("newton", harness.orbits(count), place, library)
