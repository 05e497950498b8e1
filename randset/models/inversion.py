"""The values that give some noise, for an equation that is known only by its inverse."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from randset._typing import Bools, Floats, Ints
from randset.numerics.roots import solve_between

UNSOLVED = "inverse could not be solved for x: give Structural forward= as well"
_SIZES = np.r_[1e-300, 10.0 ** np.arange(-12, 13, 4), 1e300]
_LADDER = np.r_[-_SIZES[::-1], _SIZES]
#: The noise is matched to within this share of one plus its size, or as nearly as floats allow.
_MATCHED = 1e-7


@np.errstate(all="ignore")
def solve_system(inverse: Callable[[Floats], Floats], noise: Floats) -> Floats:
    """x with inverse(x) = noise: entry by entry, and failing that all together."""
    from scipy import optimize

    x = greatest_roots(lambda x, _: inverse(x[0])[None] - noise, (1, len(noise)))[0]
    if not is_solution(inverse, x, noise).all():
        x = optimize.root(lambda x: inverse(x) - noise, np.ones(len(noise)), tol=1e-12).x
    if not is_solution(inverse, x, noise).all():
        raise ValueError(UNSOLVED)
    return x


def is_solution(inverse: Callable[[Floats], Floats], x: Floats, noise: Floats) -> Bools:
    found = inverse(x)
    grain = np.abs(inverse(x + 4 * np.spacing(x)) - found)
    return np.abs(found - noise) <= np.fmax(_MATCHED * (1 + np.abs(noise)), grain)


def greatest_roots(excess: Callable[[Floats, Ints], Floats], shape: tuple[int, ...]) -> Floats:
    """Each entry's greatest root. It may lie just beside where the function becomes undefined.

    ``excess(x, rows)`` takes some whole rows of the (m, k) unknowns.
    """
    everyone = np.arange(shape[0])
    signs = np.sign([excess(np.full(shape, step), everyone).ravel() for step in _LADDER])
    undefined = np.isnan(signs)
    promise = 2 * (signs[:-1] * signs[1:] <= 0) + (undefined[:-1] != undefined[1:])
    step = len(promise) - 1 - promise[::-1].argmax(axis=0)
    at_low, at_high = signs[[step, step + 1], np.arange(len(step))]
    rising, x = np.where(np.isnan(at_low) | (at_low == 0), at_high, -at_low), _LADDER[step]

    def oriented(moved: Floats, which: Ints) -> Floats:
        x[which] = moved
        rows, place = np.unique(which // shape[1], return_inverse=True)
        found = rising[which] * excess(x.reshape(shape)[rows], rows)[place, which % shape[1]]
        return np.where(np.isnan(found), np.where(np.isnan(at_low[which]), -np.inf, np.inf), found)

    roots = solve_between(oriented, _LADDER[step], _LADDER[step + 1], 0.0)
    inward = np.nextafter(roots, _LADDER[step + np.isnan(at_low)])
    return np.where(
        np.isnan(excess(roots.reshape(shape), everyone)).ravel(), inward, roots
    ).reshape(shape)
