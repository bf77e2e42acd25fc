"""What the Python programs share: harness.hpp's protocol, and workloads.hpp's inputs."""

import math
import sys
import time
from collections.abc import Callable

import numpy as np

STENCIL_STEPS = 1000
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MIX = np.uint64(0x94D049BB133111EB)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best_seconds(timed_run: Callable[[], float]) -> float:
    times: list[float] = []
    start = time.perf_counter()
    while time.perf_counter() - start < (0.3 if len(times) < 3 else 0.05):
        times.append(timed_run())
    return min(times)


def print_row(name: str, kernel: float, results: np.ndarray, end_to_end: float) -> None:
    numbers = np.abs(results).ravel()
    checksum = sum((k + 1) * numbers[k::7].sum() for k in range(7))
    print(f"{name} {kernel:.9f} {checksum:.15g} {end_to_end:.9f}")


def run_named(workloads: dict[str, Callable[[str, int], None]]) -> None:
    for name, size in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        if name in workloads:
            workloads[name](name, int(size))


def ramp(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.float64)


def first_heat(side: int) -> np.ndarray:
    return np.resize(ramp(1009), (side, side))


def contracts(count: int) -> list[np.ndarray]:
    """Spots, strikes, rates, volatilities and years."""
    cycles = [(75, 1, 53), (100, 0, 1), (0.005, 0.01, 6), (0.12, 0.04, 9), (0.2, 0.3, 7)]
    return [np.tile(first + step * ramp(n), count // n + 1)[:count] for first, step, n in cycles]


def uniforms(count: int, draw: int) -> np.ndarray:
    """That draw, from 1, of the generators with seeds below `count`."""
    bits: np.ndarray = np.arange(count, dtype=np.uint64) + np.uint64(draw * int(GOLDEN) % 2**64)
    bits = (bits ^ bits >> 30) * FIRST_MIX
    bits = (bits ^ bits >> 27) * SECOND_MIX
    return (((bits ^ bits >> 31) >> 12) + 0.5) * 2.0**-52


def orbits(count: int) -> list[np.ndarray]:
    return [math.pi * uniforms(count, 1), 0.999 * uniforms(count, 2)]
