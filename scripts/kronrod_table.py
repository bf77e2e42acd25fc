#!/usr/bin/env python3
"""Prints the table of include/ferry/quadrature.hpp: the 21-point Gauss-Kronrod rule and its checks."""

from decimal import Decimal, getcontext
from math import prod

getcontext().prec = 80
ORDER = 10


def moment(power):
    return Decimal(0) if power % 2 else Decimal(2) / (power + 1)


def solve(rows):
    """Gauss-Jordan elimination. The last entry of each row is its right-hand side."""
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: -abs(row[k]))
        pivot = [entry / rows[k][k] for entry in rows[k]]
        rows = [pivot if i == k else [a - row[k] * b for a, b in zip(row, pivot)] for i, row in enumerate(rows)]
    return [row[-1] for row in rows]


def orthogonal(degree, weight):
    """The monic polynomial that is orthogonal to all lower ones, under a polynomial weight."""
    weighted = [sum(c * moment(i + k) for i, c in enumerate(weight)) for k in range(2 * degree)]
    return solve([weighted[k : k + degree] + [-weighted[k + degree]] for k in range(degree)]) + [Decimal(1)]


def roots(polynomial):
    def sign(x):
        total = 0
        for coefficient in reversed(polynomial):
            total = total * x + coefficient
        return total > 0

    grid = [Decimal(2 * k + 1) / 1001 - 1 for k in range(1001)]
    for low, high in zip(grid, grid[1:]):
        if sign(low) != sign(high):
            for _ in range(200):
                middle = (low + high) / 2
                low, high = (middle, high) if sign(middle) == sign(low) else (low, middle)
            yield round(low, 50)


def main():
    legendre = orthogonal(ORDER, [1])
    nodes = sorted([*roots(legendre), *roots(orthogonal(ORDER + 1, legendre))])
    powers = [[x**k if k else Decimal(1) for x in nodes] for k in range(len(nodes))]
    weights = solve([row + [moment(k)] for k, row in enumerate(powers)])

    basis = []
    for row in powers:
        for earlier in basis:
            share = sum(w * a * b for w, a, b in zip(weights, row, earlier)) / 2
            row = [a - share * b for a, b in zip(row, earlier)]
        norm = (sum(w * a * a for w, a in zip(weights, row)) / 2).sqrt()
        basis.append([a / norm for a in row])

    def text(*numbers):
        return ", ".join(repr(float(round(number, 30)) + 0.0) for number in numbers)

    for k, x in enumerate(nodes):
        null = [weights[k] * basis[-degree][k] for degree in range(1, 7)]
        edges = [prod((edge - y) / (x - y) for y in nodes if y != x) for edge in (-1, 1)]
        print(f"    {{{text(x, weights[k])}, {{{text(*null)}}}, {text(*edges)}}},")


main()
