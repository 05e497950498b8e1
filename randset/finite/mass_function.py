"""Evidence about which one of finitely many labels is the true one."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from randset import _files
from randset._checks import as_floats, as_integer, as_probability, in_order, refuse_rows
from randset._native import finite as native
from randset._typing import Bools, Floats
from randset.finite import display
from randset.finite.combination import RULES, dempster
from randset.finite.frame import Frame, LabelSet, as_labels, show
from randset.finite.moebius import superset_sums
from randset.finite.subsets import Bits, Subsets, pack, refuse_too_many_pairs, whole_frame
from randset.montecarlo.results import Estimate, Masses, Range
from randset.montecarlo.weights import SUM_TOLERANCE

if TYPE_CHECKING:
    import pandas as pd

#: A number for each label: a mapping, a function of the label, or a list in the frame's order.
Values = Mapping[Any, float] | Callable[[Any], float] | ArrayLike


class MassFunction:
    """Masses on subsets of a finite frame of any size.

    The keys of ``masses`` are tuples or frozensets of labels, or lone labels, and its values sum
    to one. Without ``frame``, the frame is the labels that appear in the keys.

    >>> m = MassFunction({"rain": 0.5, ("rain", "snow"): 0.3, ("rain", "snow", "sun"): 0.2})
    >>> m.masses({"snow", "sun"})
    Masses(belief=0, disbelief=0.5, dont_know=0.5)
    >>> m["rain", "snow"], m.frame
    (0.3, ('rain', 'snow', 'sun'))
    """

    #: The mass that fell on the empty set in the `combine` or `condition` that made this.
    conflict: Estimate
    _frame: Frame
    _sets: Subsets

    def __init__(self, masses: Mapping[Any, float], frame: LabelSet | None = None) -> None:
        self._frame, given = _read(masses, frame, "masses")
        self._sets, self.conflict = _as_masses(given, "masses"), Estimate(0.0)

    @classmethod
    def _of(cls, frame: Frame, sets: Subsets, conflict: float = 0.0) -> MassFunction:
        made = cls.__new__(cls)
        made._frame, made._sets, made.conflict = frame, sets, Estimate(conflict)
        return made

    @classmethod
    def vacuous(cls, frame: LabelSet) -> MassFunction:
        """Total ignorance: all the mass is on the whole frame."""
        labels = Frame.of(frame)
        return cls._of(labels, Subsets(len(labels), whole_frame(len(labels)), np.ones(1)))

    @classmethod
    def from_membership(
        cls, members: ArrayLike, weights: ArrayLike, frame: LabelSet
    ) -> MassFunction:
        """From a true-or-false table with a row for each weight and a column for each label."""
        labels = Frame.of(frame)
        table = np.asarray(in_order(members, labels.labels, "members"))
        masses = as_floats(weights, "weights")
        if masses.ndim != 1 or table.shape != (len(masses), len(labels)):
            raise ValueError(
                f"members has shape {table.shape}, but needs a row for each of {masses.size} "
                f"weights and a column for each of {len(labels)} labels"
            )
        refuse_rows((table != 0) & (table != 1), "members", "is neither true nor false")
        return cls._of(
            labels, _as_masses(Subsets(len(labels), pack(table != 0), masses), "weights")
        )

    @classmethod
    def from_belief(
        cls, beliefs: Mapping[Any, float], frame: LabelSet | None = None
    ) -> MassFunction:
        """The mass function with these beliefs, whose focal sets are among the sets given.

        Whatever mass they leave goes to the whole frame or, if its belief is given, the empty set.

        >>> MassFunction.from_belief({"a": 0.25, ("a", "b"): 0.75}, frame=("a", "b", "c")).to_dict()
        {('a', 'b'): 0.5, ('a',): 0.25, ('a', 'b', 'c'): 0.25}
        """
        labels, given = _read(beliefs, frame, "beliefs")
        if len(given.with_weights(np.ones(len(given))).merged()) < len(given):
            raise ValueError("beliefs names one set twice")
        bad = given.weights > np.where(given.is_empty, 0, 1 + SUM_TOLERANCE)
        refuse_rows(bad, "beliefs", "is not a possible belief", list(beliefs.items()))
        masses = superset_sums(given.complements(), inverse=True)
        rest, noise = 1 - masses.sum(), 1e-14 * np.sqrt(len(given))
        problem = "is not a belief function: it needs a negative mass"
        refuse_rows(masses < -SUM_TOLERANCE, "beliefs", problem, list(beliefs))
        if rest < -SUM_TOLERANCE:
            raise ValueError(f"beliefs {problem} on the whole frame")
        whole = whole_frame(len(labels))
        home = np.zeros_like(whole) if (given.cardinalities == len(labels)).any() else whole
        sets = given.with_weights(masses).plus(home, [rest])
        sets = sets.take(sets.weights > noise)
        return cls._of(labels, sets.with_weights(sets.weights / sets.weights.sum()))

    def check(self) -> None:
        """Raise a ``ValueError`` if the parts do not make a mass function."""
        if self._sets.size != len(self._frame) or not 0 <= self.conflict <= 1:
            raise ValueError("the focal sets, the frame and the conflict do not fit each other")
        if len(_as_masses(self._sets, "masses")) < len(self):
            raise ValueError("the focal sets must be distinct, and have mass")

    # The focal sets

    @property
    def frame(self) -> tuple[Hashable, ...]:
        return self._frame.labels

    def __len__(self) -> int:
        return len(self._sets)

    def __getitem__(self, labels: LabelSet) -> float:
        """The mass of exactly this set."""
        return self._total((self._sets.bits == self._bits(labels)).all(axis=1))

    __iter__ = None  # Python would otherwise try m[0], m[1], ...

    def to_dict(self) -> dict[tuple[Hashable, ...], float]:
        """Each focal set's mass, heaviest first. Labels are in the frame's order."""
        sets = self._sets.take(self._sets.by_weight())
        return dict(zip(self._frame.decode(sets), sets.weights.tolist(), strict=True))

    def _bits(self, labels: LabelSet) -> Bits:
        return self._frame.encode([as_labels(labels, "assertion")], "assertion")

    def _total(self, rows: Bools) -> float:
        return 1.0 if rows.all() else min(1.0, float(self._sets.weights[rows].sum()))

    # Questions

    def masses(self, assertion: LabelSet) -> Masses:
        """The belief, disbelief and don't-know mass of "the true label is one of these"."""
        bits = self._bits(assertion)
        meets, leaves = self._sets.meeting(bits), self._sets.meeting(~bits)
        kinds = meets & ~leaves, ~meets & leaves, meets & leaves, ~meets & ~leaves
        belief, disbelief, dont_know, empty = map(self._total, kinds)
        return Masses(belief, disbelief, dont_know, empty)

    def belief(self, assertion: LabelSet) -> float:
        """The mass of the non-empty sets inside ``assertion``."""
        return self.masses(assertion).belief

    def plausibility(self, assertion: LabelSet) -> float:
        """The mass of the sets that meet ``assertion``."""
        return self.masses(assertion).plausibility

    def commonality(self, assertion: LabelSet) -> float:
        """The mass of the sets that contain ``assertion``."""
        return self._total(~self._sets.complements().meeting(self._bits(assertion)))

    def contour(self) -> dict[Hashable, float]:
        """Each label's plausibility."""
        return dict(zip(self.frame, self._sets.element_totals().tolist(), strict=True))

    def pignistic(self, assertion: LabelSet | None = None) -> Any:
        """The probability of ``assertion`` when each mass is shared equally among its labels.

        Without an assertion, a dict of every label's probability.

        >>> MassFunction({"a": 0.5, ("a", "b"): 0.5}).pignistic()
        {'a': 0.75, 'b': 0.25}
        """
        sets = self.normalize()._sets
        if assertion is None:
            shares = sets.with_weights(sets.weights / sets.cardinalities).element_totals()
            return dict(zip(self.frame, shares.tolist(), strict=True))
        inside = np.bitwise_count(sets.bits & self._bits(assertion)).sum(axis=1)
        return min(1.0, float(sets.weights @ (inside / sets.cardinalities)))

    def expectation(self, values: Values) -> Range:
        """The lower and upper expectation of a number for each label, given a non-empty set.

        >>> MassFunction({"a": 0.5, ("a", "b"): 0.5}).expectation({"a": 10, "b": 20})
        Range(lower=10, upper=15)
        """
        sets, numbers = self.normalize()._sets, self._numbers(values, "values")
        lower = upper = 0.0
        for rows, members in sets.members():
            lower += sets.weights[rows] @ np.where(members, numbers, np.inf).min(axis=1)
            upper += sets.weights[rows] @ np.where(members, numbers, -np.inf).max(axis=1)
        return Range(lower, upper)

    def decision_table(
        self, actions: Mapping[str, Values], *, optimism: float = 0.5
    ) -> pd.DataFrame:
        """Each action's expected utility: ``lower``, ``upper``, ``hurwicz`` and ``pignistic``.

        An action has a utility for each label. Hurwicz gives the upper the weight ``optimism``.

        >>> m = MassFunction({"dry": 0.5, ("dry", "wet"): 0.5})
        >>> m.decision_table({"walk": {"dry": 4, "wet": -4}, "drive": [1, 1]}).idxmax().to_dict()
        {'lower': 'drive', 'upper': 'walk', 'hurwicz': 'walk', 'pignistic': 'walk'}
        """
        import pandas as pd

        if not isinstance(actions, Mapping) or not actions:
            raise TypeError("actions must be a dict of each action's utility for each label")
        hope, chances = (
            as_probability(optimism, "optimism"),
            list(self.pignistic().values()),
        )
        rows = []
        for action, values in actions.items():
            utilities = self._numbers(values, f"actions[{action!r}]")
            lower, upper = self.expectation(utilities)
            rows.append([lower, upper, lower + hope * (upper - lower), utilities @ chances])
        columns = ["lower", "upper", "hurwicz", "pignistic"]
        return pd.DataFrame(rows, pd.Index(list(actions), name="action"), columns)

    def _numbers(self, values: Any, name: str) -> Floats:
        if hasattr(values, "keys"):
            self._frame.find(values.keys(), name)
            if lacking := [label for label in self.frame if label not in values]:
                raise ValueError(f"{name} has no number for {show(lacking)}")
            values = [values[label] for label in self.frame]
        numbers = as_floats(list(map(values, self.frame)) if callable(values) else values, name)
        if numbers.shape != (len(self.frame),):
            raise ValueError(f"{name} needs one number for each of {show(self.frame)}")
        return numbers

    def jousselme_distance(self, other: MassFunction) -> float:
        """A distance from 0 to 1, which allows for how much different focal sets overlap."""
        _, (mine, theirs) = _on_one_frame([self, other])
        difference = mine.plus(theirs.bits, -theirs.weights)
        refuse_too_many_pairs(len(difference) ** 2 // 2)
        return float(np.sqrt(np.clip(native.jaccard(difference) / 2, 0, 1)))

    def to_belief(self) -> dict[tuple[Hashable, ...], float]:
        """The belief of each non-empty focal set and of the frame. `from_belief` is the inverse."""
        sets = self._sets.with_weights(self._sets.weights * ~self._sets.is_empty).merged()
        if not len(sets) or sets.cardinalities.max() < sets.size:
            bits = np.vstack([sets.bits, whole_frame(sets.size)])
            sets = Subsets(sets.size, bits, np.append(sets.weights, 0.0))
        beliefs = np.minimum(superset_sums(sets.complements()), 1.0)
        return dict(zip(self._frame.decode(sets), beliefs.tolist(), strict=True))

    # New mass functions from old

    def condition(self, assertion: LabelSet) -> MassFunction:
        """Dempster's rule with the certainty that ``assertion`` is true."""
        certain = Subsets(len(self._frame), self._bits(assertion), np.ones(1))
        if not (self._sets.bits & certain.bits).any():
            raise ValueError("assertion is in total conflict with the evidence: no set meets it")
        return self._of(self._frame, *dempster([self._sets, certain]))

    def normalize(self) -> MassFunction:
        """Without the mass on the empty set."""
        if not self._sets.is_empty.any():
            return self
        if len(self) == 1:
            raise ValueError("the evidence is in total conflict: all its mass is on the empty set")
        return self._of(self._frame, *dempster([self._sets]))

    def discount(self, rate: float) -> MassFunction:
        """With the share ``rate`` of every mass moved to the whole frame."""
        share = as_probability(rate, "rate")
        kept = self._sets.with_weights(self._sets.weights * (1 - share))
        return self._of(self._frame, kept.plus(whole_frame(kept.size), [share]))

    def simplify(self, count: int) -> MassFunction:
        """At most ``count`` focal sets, the lightest merged into their union. No belief grows."""
        if as_integer(count, "count") >= len(self):
            return self
        kept, rest = map(self._sets.take, np.split(self._sets.by_weight(), [int(count) - 1]))
        union = np.bitwise_or.reduce(rest.bits, axis=0, keepdims=True)
        return self._of(self._frame, kept.plus(union, [rest.weights.sum()]), self.conflict)

    # Keeping and showing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `randset.load` reads. Labels may be numbers, strings and tuples."""
        _files.save(self, path)

    def __repr__(self) -> str:
        return display.as_text(self._frame, self._sets, self.conflict)

    def _repr_html_(self) -> str:
        return display.as_html(self._frame, self._sets, self.conflict)


def combine_finite(sources: Sequence[MassFunction], rule: str) -> MassFunction:
    """`randset.combine` for mass functions."""
    if not isinstance(rule, str) or rule not in RULES:
        raise ValueError(f"rule must be one of {tuple(RULES)}, not {rule!r}")
    frame, sets = _on_one_frame(sources)
    return MassFunction._of(frame, *RULES[rule](sets))


def _on_one_frame(sources: Sequence[MassFunction]) -> tuple[Frame, list[Subsets]]:
    if not sources or not all(isinstance(source, MassFunction) for source in sources):
        raise TypeError("the sources must be one or more mass functions")
    frame = Frame.common([source._frame for source in sources])
    return frame, [frame.adopt(source._sets, source._frame) for source in sources]


def _read(values: Any, frame: LabelSet | None, name: str) -> tuple[Frame, Subsets]:
    """A user's mapping from sets of labels to numbers, in its own order."""
    if not hasattr(values, "items"):
        raise TypeError(f"{name} must be a dict such as {{('a', 'b'): 0.3, ...}}, not {values!r}")
    rows = list(values.items())
    if not rows:
        raise ValueError(f"{name} is empty")
    for row, (key, value) in enumerate(rows):
        if not isinstance(value, numbers.Number) or isinstance(value, complex):
            raise TypeError(f"{name} is not a number in row {row}: {(key, value)}")
    weights = np.array([value for _, value in rows], dtype=np.float64)
    refuse_rows(~np.isfinite(weights), name, "is NaN or infinite", rows)
    refuse_rows(weights < 0, name, "is negative", rows)
    sets = [as_labels(key, name) for key, _ in rows]
    labels = Frame.of(frame, sets)
    return labels, Subsets(len(labels), labels.encode(sets, name), weights)


def _as_masses(sets: Subsets, name: str) -> Subsets:
    refuse_rows(sets.weights < 0, name, "is negative", sets.weights)
    total = sets.weights.sum()
    if not abs(total - 1) <= SUM_TOLERANCE:
        raise ValueError(f"{name} must sum to one, not {total:.10g}")
    # Masses that miss one by rounding alone stay as they were typed.
    return sets.with_weights(sets.weights / (total if abs(total - 1) > 1e-15 else 1)).merged()
