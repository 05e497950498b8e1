"""Random sets in exact arithmetic, by Fourier-Motzkin elimination: a reference for boundaries.

A row (c, strict) says c[0] + c[1:] @ x > 0, or >= 0. A piece is a list of rows, a set a list of
pieces, and a random set a list of (mass, set).
"""

from fractions import Fraction
from itertools import product

INF = float("inf")


def eliminated(rows, column):
    """The rows of the piece's shadow along one coordinate, which stays as a column of zeros."""
    found = [row for row in rows if not row[0][column]]
    above, below = ([row for row in rows if sign * row[0][column] > 0] for sign in (1, -1))
    for (a, strict_a), (b, strict_b) in product(above, below):
        summed = [
            Fraction(p, a[column]) - Fraction(q, b[column]) for p, q in zip(a, b, strict=True)
        ]
        found.append((summed, strict_a or strict_b))
    tightest = {}
    for c, strict in found:
        size = max(map(abs, c[1:])) or 1
        normal, rank = tuple(Fraction(x, size) for x in c[1:]), (Fraction(c[0], size), not strict)
        tightest[normal] = min(tightest.get(normal, rank), rank)
    return [((offset, *normal), not closed) for normal, (offset, closed) in tightest.items()]


def has_point(rows):
    for column in range(1, len(rows[0][0]) if rows else 0):
        rows = eliminated(rows, column)
    return all(c[0] > 0 if strict else c[0] >= 0 for c, strict in rows)


def intersection(a, b):
    return [p + q for p, q in product(a, b) if has_point(p + q)]


def complement(pieces):
    rest = [[]]
    for piece in pieces:
        rest = intersection(rest, [[(tuple(-x for x in c), not strict)] for c, strict in piece])
    return rest


def embedded(pieces, before, after):
    return [[((c[0], *[0] * before, *c[1:], *[0] * after), s) for c, s in p] for p in pieces]


def image(pieces, forms):
    """Under the map whose coordinate k is forms[k][0] + forms[k][1:] @ x."""
    dim, images = len(forms[0]) - 1, []
    graph = [(*form, *(-(j == k) for j in range(len(forms)))) for k, form in enumerate(forms)]
    graph = [(tuple(sign * x for x in c), False) for c in graph for sign in (1, -1)]
    for rows in embedded(pieces, 0, len(forms)):
        rows = rows + graph
        for column in range(1, dim + 1):
            rows = eliminated(rows, column)
        images.append([((c[0], *c[dim + 1 :]), strict) for c, strict in rows])
    return images


def bounds(pieces, form):
    lines = image(pieces, [form])
    low = min(max((-c[0] / c[1] for c, _ in rows if c[1] > 0), default=-INF) for rows in lines)
    high = max(min((-c[0] / c[1] for c, _ in rows if c[1] < 0), default=INF) for rows in lines)
    return low, high


def normalised(masses):
    kept = [(mass, pieces) for mass, pieces in masses if pieces]
    total = sum(mass for mass, _ in kept)
    return [(mass / total, pieces) for mass, pieces in kept]


def belief(masses, assertion):
    rest = complement(assertion)
    return sum(mass for mass, pieces in masses if not intersection(pieces, rest))


def plausibility(masses, assertion):
    return sum(mass for mass, pieces in masses if intersection(pieces, assertion))


def commonality(masses, region):
    return sum(mass for mass, pieces in masses if not intersection(region, complement(pieces)))
