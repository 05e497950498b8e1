"""What a rule is, and the checks that rules share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

import numpy as np

from randset._checks import refuse_rows
from randset._typing import Floats, Ints
from randset.geometry import Batch
from randset.rules.laws import Atoms, Spread
from randset.sets import as_sets


class Rule(ABC):
    """A way to pick one point of each set: V(S) in equation 2.2 of Hannig (2013).

    The sets that a rule sees are already projected on the quantities of interest, and not empty.
    """

    @property
    def name(self) -> str:
        """The rule's label in tables."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()

    @abstractmethod
    def select(self, batch: Batch, rng: np.random.Generator) -> Floats:
        """One point for each set.

        Parameters
        ----------
        batch : randset.geometry.Batch
            The sets, in the space of selection.
        rng : numpy.random.Generator
            The source of random numbers.

        Returns
        -------
        numpy.ndarray
            A row for each set.
        """

    def repeat(self, batch: Batch, counts: Ints, rng: np.random.Generator) -> Floats:
        """Several points for each set.

        Parameters
        ----------
        batch : randset.geometry.Batch
            The sets, in the space of selection.
        counts : numpy.ndarray
            How many points each set gives.
        rng : numpy.random.Generator
            The source of random numbers.

        Returns
        -------
        numpy.ndarray
            A row for each point, set after set.
        """
        return self.select(batch.take(np.repeat(np.arange(len(batch)), counts)), rng)

    def law(self, batch: Batch) -> Atoms | Spread | None:
        """The point's exact law on each set, if known: intervals then need no random numbers.

        Parameters
        ----------
        batch : randset.geometry.Batch
            The sets, in the space of selection.

        Returns
        -------
        Atoms, Spread or None
            The possible points and their probabilities, or None if they are not known.
        """
        return None

    def _outer_cover(self, batch: Batch) -> Batch:
        """``batch``, or convex pieces just around its sets if those are curved."""
        return as_sets(batch).outer_cover(f"the rule {self.name}")

    def _refuse_unbounded(self, box: Floats) -> None:
        if not np.isfinite(box).all():
            refuse_rows(
                np.isinf(box),
                f"the rule {self.name}",
                "(unlike coordinate_ends) has no answer on an unbounded set, such as the one",
            )


class ExactRule(Rule):
    """A rule that is given by its law."""

    @abstractmethod
    def law(self, batch: Batch) -> Atoms | Spread: ...

    def select(self, batch: Batch, rng: np.random.Generator) -> Floats:
        return self.law(batch).draw(rng)
