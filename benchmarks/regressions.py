"""Simulated regressions of any size. Covariates are correlated, and a third of them are 0 or 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import randset as rs


@dataclass(frozen=True)
class Regression:
    """A model and its data, and for peers the design and each row's outcome or interval."""

    model: Any
    data: Any
    X: np.ndarray
    y: np.ndarray


def design(rows: int, columns: int, rng: np.random.Generator, levels: int = 0) -> np.ndarray:
    """An intercept and covariates. The last ``levels`` columns code an unbalanced factor."""
    X = 0.8 * rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1))
    X[:, ::3] = X[:, ::3] > 0
    X[:, 0] = 1
    if levels:
        shares = rng.gamma(2, size=levels + 1)
        level = rng.choice(levels + 1, rows, p=shares / shares.sum())
        level[: 2 * levels + 2] = np.arange(2 * levels + 2) // 2
        X[:, -levels:] = level[:, None] == np.arange(1, levels + 1)
    return X


def regression(kind: str, rows: int, columns: int, levels: int = 0, seed: int = 0) -> Regression:
    """Readings are rounded to half of σ. Half of the Weibull lifetimes are censored."""
    rng = np.random.default_rng(seed)
    X = design(rows, columns, rng, levels)
    mean = X @ rng.normal(size=columns) / np.sqrt(columns)
    if kind == "logistic":
        y = (rng.logistic(size=rows) < mean) * 1
        return Regression(rs.models.Binary(X), y, X, y)
    if kind == "ordinal":
        y = np.searchsorted([-1.5, 0, 1.5], mean - mean.mean() + rng.logistic(size=rows))
        return Regression(rs.models.Ordinal(X[:, 1:]), y, X[:, 1:], y)
    if kind == "poisson":
        y = rng.poisson(np.exp(1 + mean / 2))
        return Regression(rs.models.PoissonRegression(X), y, X, y)
    if kind == "weibull":
        life, end = mean - rng.gumbel(size=(2, rows))
        ends = np.column_stack([np.minimum(life, end), np.where(life < end, life, np.inf)])
        model = rs.models.Linear(X, "gumbel_l", log=True)
        return Regression(model, rs.Intervals(*np.exp(ends).T), X, ends)
    labels = np.arange(rows) % 3
    scales = 1 + labels / 2 * (kind == "scale_by")
    y = np.round(2 * (mean + scales * rng.normal(size=rows))) / 2
    model = rs.models.Linear(X, scale_by=labels if kind == "scale_by" else None)
    return Regression(model, rs.rounded(y, 0.5), X, y[:, None] + [-0.25, 0.25])
