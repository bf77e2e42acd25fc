"""The workloads that need no objects, as Numba's CUDA kernels over arrays."""

import math
from typing import Any, TypeAlias

import harness
import numpy as np
from harness import FIRST_MIX, GOLDEN, SECOND_MIX

np.row_stack = np.vstack  # numba-cuda still uses the name that NumPy has dropped

from numba import cuda, float64, uint64  # noqa: E402

Array: TypeAlias = np.ndarray
BLOCK = 128
DEPTH = 256
NODES = DEPTH + 2
WIDTH = 10.0 / 256 / 2**20


def measure(name: str, kernel: Any, shape: tuple[int, ...], arrays: list[Array], *numbers: float) -> None:
    """Times `kernel(results, *arrays, *numbers)` with a thread for each row of the results."""
    results = np.empty(shape)
    on_card = [cuda.device_array(shape), *map(cuda.to_device, arrays)]
    launch = kernel[-(-shape[0] // BLOCK), BLOCK]

    def time_kernel() -> float:
        before, after = cuda.event(), cuda.event()
        launch(*on_card, *numbers)  # keeps the card busy while Python makes the next call
        before.record()
        launch(*on_card, *numbers)
        after.record()
        after.synchronize()
        return 1e-3 * before.elapsed_time(after)

    def run_with_copies() -> None:
        for buffer, array in zip(on_card[1:], arrays, strict=True):
            buffer.copy_to_device(array)
        launch(*on_card, *numbers)
        on_card[0].copy_to_host(results)

    time_kernel()
    kernel_seconds = harness.best_seconds(time_kernel)
    end_to_end = harness.best_seconds(lambda: harness.seconds_for(run_with_copies))
    harness.print_row(name, kernel_seconds, results, end_to_end)


@cuda.jit
def stream(out: Array, x: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = 2 * x[i] + 1


@cuda.jit
def gather(out: Array, x: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i * 2654435761 & (x.size - 1)]


@cuda.jit
def black_scholes(out: Array, spot: Array, strike: Array, rate: Array, sigma: Array, years: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        deviation = sigma[i] * math.sqrt(years[i])
        upper = (math.log(spot[i] / strike[i]) + rate[i] * years[i]) / deviation + 0.5 * deviation
        owed = strike[i] * math.exp(-rate[i] * years[i])
        scale = -math.sqrt(0.5)
        out[i] = 0.5 * (spot[i] * math.erfc(scale * upper) - owed * math.erfc(scale * (upper - deviation)))


@cuda.jit
def lattice(out: Array, spot: Array, strikes: Array, rate: Array, sigma: Array, years: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        strike = strikes[i]
        jump = sigma[i] * math.sqrt(years[i] / DEPTH)
        rise = math.exp(jump)
        growth = math.exp(rate[i] * years[i] / DEPTH)
        chance = (growth * rise - 1) / (rise * rise - 1)
        if_up, if_down = chance / growth, (1 - chance) / growth
        worth = cuda.local.array(NODES, float64)
        for node in range(NODES):
            worth[node] = 0
        bottom = spot[i] * math.exp(-DEPTH * jump)
        for level in range(DEPTH, -1, -1):
            price = bottom
            for node in range(level + 1):
                worth[node] = max(if_up * worth[node + 1] + if_down * worth[node], strike - price)
                price *= rise * rise
            bottom *= rise
        out[i] = worth[0]


@cuda.jit
def mandelbrot(out: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        real, imaginary = -2 + 2.6 / 1024 * (i & 1023), (i >> 10 & 63) / 64
        x, y, count = 0.0, 0.0, 0
        while count < 500 and x * x + y * y < 4:
            x, y, count = x * x - y * y + real, 2 * x * y + imaginary, count + 1
        out[i] = count


@cuda.jit
def bound(out: Array, temperature: float) -> None:
    i = cuda.grid(1)
    if i < out.size:
        total = 0.0
        for k in range(256):
            x = WIDTH * (i * 256.0 + k + 0.5)
            total += x * x * x / (math.exp(x / temperature) - 1)
        out[i] = WIDTH * total


@cuda.jit
def n_body(out: Array, xs: Array, ys: Array, zs: Array, masses: Array) -> None:
    i = cuda.grid(1)
    if i < xs.size:
        x, y, z = xs[i], ys[i], zs[i]
        ax, ay, az = 0.0, 0.0, 0.0
        for k in range(xs.size):
            dx, dy, dz = xs[k] - x, ys[k] - y, zs[k] - z
            square = dx * dx + dy * dy + dz * dz + 1e-4
            pull = masses[k] / (square * math.sqrt(square))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        out[i, 0], out[i, 1], out[i, 2] = x + 1e-6 * ax, y + 1e-6 * ay, z + 1e-6 * az
        out[i, 3], out[i, 4], out[i, 5], out[i, 6] = 1e-3 * ax, 1e-3 * ay, 1e-3 * az, masses[i]


@cuda.jit(device=True)
def uniform(state: np.uint64) -> float:
    bits = (state ^ state >> uint64(30)) * FIRST_MIX
    bits = (bits ^ bits >> uint64(27)) * SECOND_MIX
    return (float64((bits ^ bits >> uint64(31)) >> uint64(12)) + 0.5) * 2.0**-52


@cuda.jit
def monte_carlo(out: Array, spot: float, strike: float, rate: float, sigma: float, years: float) -> None:
    i = cuda.grid(1)
    if i < out.size:
        drift, shock = (rate - 0.5 * sigma * sigma) * years / 64, sigma * math.sqrt(years / 64)
        state, price, total = uint64(i), spot, 0.0
        for _ in range(64):
            state += GOLDEN
            radius = math.sqrt(-2 * math.log(uniform(state)))
            state += GOLDEN
            price *= math.exp(drift + shock * radius * math.cos(2 * math.pi * uniform(state)))
            total += price
        out[i] = max(total / 64 - strike, 0.0)


@cuda.jit
def newton(out: Array, means: Array, eccentricities: Array) -> None:
    i = cuda.grid(1)
    if i < out.size:
        mean, eccentricity, anomaly, step = means[i], eccentricities[i], math.pi, 1.0
        while abs(step) > 1e-12:
            step = (anomaly - eccentricity * math.sin(anomaly) - mean) / (
                1 - eccentricity * math.cos(anomaly)
            )
            anomaly -= step
        out[i] = anomaly


@cuda.jit
def step_plate(out: Array, heat: Array) -> None:
    x, y = cuda.grid(2)
    side = heat.shape[0]
    if 0 < x < side - 1 and 0 < y < side - 1:
        out[y, x] = 0.2 * (heat[y, x] + heat[y, x - 1] + heat[y, x + 1] + heat[y - 1, x] + heat[y + 1, x])
    elif x < side and y < side:
        out[y, x] = heat[y, x]


def stencil(name: str, side: int) -> None:
    first, last = harness.first_heat(side), np.empty((side, side))
    plates = [cuda.to_device(first), cuda.device_array_like(first)]
    launch = step_plate[(-(-side // 64), -(-side // 4)), (64, 4)]
    stepping: list[float] = []

    def steps(begin: int, end: int) -> None:
        for step in range(begin, end):
            launch(plates[1 - step % 2], plates[step % 2])
        cuda.synchronize()

    def run() -> None:
        plates[0].copy_to_device(first)
        steps(0, 1)
        stepping.append(harness.seconds_for(lambda: steps(1, harness.STENCIL_STEPS)))
        plates[0].copy_to_host(last)

    steps(0, 1)
    end_to_end = harness.best_seconds(lambda: harness.seconds_for(run))
    harness.print_row(name, min(stepping), last, end_to_end)


if __name__ == "__main__":
    harness.run_named(
        {
            "stream": lambda name, n: measure(name, stream, (n,), [harness.ramp(n)]),
            "gather": lambda name, n: measure(name, gather, (n,), [harness.ramp(n)]),
            "stencil": stencil,
            "black-scholes": lambda name, n: measure(name, black_scholes, (n,), harness.contracts(n)),
            "lattice": lambda name, n: measure(name, lattice, (n,), harness.contracts(n)),
            "mandelbrot": lambda name, n: measure(name, mandelbrot, (n,), []),
            "bound": lambda name, n: measure(name, bound, (n,), [], 10.0),
            "n-body": lambda name, n: measure(
                name, n_body, (n, 7), [harness.uniforms(n, k) for k in (1, 2, 3, 4)]
            ),
            "monte-carlo": lambda name, n: measure(
                name, monte_carlo, (n,), [], 100.0, 100.0, 0.03, 0.25, 1.0
            ),
            "newton": lambda name, n: measure(name, newton, (n,), harness.orbits(n)),
        }
    )
