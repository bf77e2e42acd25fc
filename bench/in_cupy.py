"""The workloads that are expressions over whole arrays, each fused into one kernel by CuPy.

For a loop inside an item CuPy takes CUDA C, which by_hand.cu already stands for.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import cupy
import harness
import numpy as np
from cupyx.scipy.special import erfc

Array: TypeAlias = cupy.ndarray


def measure(name: str, function: Callable[..., Array], arrays: list[np.ndarray]) -> None:
    on_card = [cupy.asarray(array) for array in arrays]
    results = np.empty_like(arrays[0])

    def time_kernel() -> float:
        before, after = cupy.cuda.Event(), cupy.cuda.Event()
        function(*on_card)  # keeps the card busy while Python makes the next call
        before.record()
        function(*on_card)
        after.record()
        after.synchronize()
        return 1e-3 * cupy.cuda.get_elapsed_time(before, after)

    def run_with_copies() -> None:
        for buffer, array in zip(on_card, arrays, strict=True):
            buffer.set(array)
        function(*on_card).get(out=results)

    time_kernel()
    kernel_seconds = harness.best_seconds(time_kernel)
    end_to_end = harness.best_seconds(lambda: harness.seconds_for(run_with_copies))
    harness.print_row(name, kernel_seconds, results, end_to_end)


@cupy.fuse()
def stream(x: Array) -> Array:
    return 2 * x + 1


def gather(name: str, count: int) -> None:
    order = cupy.arange(count, dtype=cupy.int64) * 2654435761 & (count - 1)
    measure(name, lambda x: x.take(order), [harness.ramp(count)])


@cupy.fuse()
def black_scholes(spot: Array, strike: Array, rate: Array, sigma: Array, years: Array) -> Array:
    deviation = sigma * cupy.sqrt(years)
    upper = (cupy.log(spot / strike) + rate * years) / deviation + 0.5 * deviation
    owed = strike * cupy.exp(-rate * years)
    scale = -math.sqrt(0.5)
    return 0.5 * (spot * erfc(scale * upper) - owed * erfc(scale * (upper - deviation)))


@cupy.fuse()
def diffuse(out: Array, centre: Array, left: Array, right: Array, above: Array, below: Array) -> None:
    out[...] = 0.2 * (centre + left + right + above + below)


def stencil(name: str, side: int) -> None:
    first, last = harness.first_heat(side), np.empty((side, side))
    a, b = cupy.asarray(first), cupy.asarray(first)
    views = [
        (out[1:-1, 1:-1], heat[1:-1, 1:-1], heat[1:-1, :-2], heat[1:-1, 2:], heat[:-2, 1:-1], heat[2:, 1:-1])
        for out, heat in ((b, a), (a, b))
    ]
    stepping: list[float] = []

    def steps(begin: int, end: int) -> None:
        for step in range(begin, end):
            diffuse(*views[step % 2])
        cupy.cuda.runtime.deviceSynchronize()

    def run() -> None:
        a.set(first)
        steps(0, 1)
        stepping.append(harness.seconds_for(lambda: steps(1, harness.STENCIL_STEPS)))
        a.get(out=last)

    steps(0, 1)
    end_to_end = harness.best_seconds(lambda: harness.seconds_for(run))
    harness.print_row(name, min(stepping), last, end_to_end)


if __name__ == "__main__":
    harness.run_named(
        {
            "stream": lambda name, n: measure(name, stream, [harness.ramp(n)]),
            "gather": gather,
            "stencil": stencil,
            "black-scholes": lambda name, n: measure(name, black_scholes, harness.contracts(n)),
        }
    )
