"""What a belief study asks of each replicate: every method's belief and plausibility."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from randset._typing import Floats
from randset.belief import RandomSet
from randset.belief.consonant import Method
from randset.expressions import Assertion, Expression, Region, parse_assertion
from randset.geometry import Batch, PointPieces
from randset.rules import Rule
from randset.sets import Polyhedral, Sets
from randset.sets.verdicts import EMPTY, INSIDE, OUTSIDE
from randset.studies.replicate import ALL, REFUSALS, Outcome, Study, explain

PLAIN = "plain"
#: The other methods, with what `RandomSet.consonant` calls them.
CONSONANT: dict[str, Method] = {
    "consonant": "sets",
    "likelihood": "likelihood",
    "calibrated": "calibrated",
}


class Claim(NamedTuple):
    """An assertion as the user gave it, and the parameters that it is about."""

    statement: Any
    about: tuple[str, ...]

    @classmethod
    def of(cls, statement: Any, names: tuple[str, ...]) -> Claim:
        parsed = parse_assertion(statement, names)
        if isinstance(parsed, Region):
            return cls(statement, names)
        used = Expression(parsed.text, names, parsed.node).used
        return cls(statement, tuple(names[k] for k in used) or names[:1])

    @lru_cache(256)  # noqa: B019
    def parsed(self, names: tuple[str, ...]) -> Assertion | Region:
        on = None if isinstance(self.statement, str) else self.about
        return parse_assertion(self.statement, names, on)

    def holds_at(self, point: Mapping[str, float]) -> bool:
        verdict = _as_sets(np.array([list(point.values())])).decide(self.parsed(tuple(point)))
        return bool(verdict[0] == INSIDE)

    def support(self, sets: RandomSet) -> tuple[float, float]:
        """The belief and the plausibility, without the work of their errors."""
        verdicts = sets.focal_sets.decide(self.parsed(sets.names))
        meets = (verdicts != OUTSIDE) & (verdicts != EMPTY)
        belief, plausibility = np.array([verdicts == INSIDE, meets]) @ sets.weights
        return min(belief, 1.0), min(plausibility, 1.0)


@dataclass(frozen=True)
class BeliefStudy(Study):
    kind = "belief"

    claims: dict[str, Claim]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.claims), len(self.labels), 1, 2

    def settings(self) -> dict[str, Any]:
        claims = [[label, str(claim.statement)] for label, claim in self.claims.items()]
        return super().settings() | {"assertions": claims}

    def question(self, sets: RandomSet, seed: np.random.SeedSequence, outcome: Outcome) -> None:
        shadow = cache(sets.project)
        for method, (label, rule) in enumerate(self.rules.items()):
            made: dict[tuple[str, ...], RandomSet] = {}
            for place, claim in enumerate(self.claims.values()):
                space = self.over or claim.about
                try:
                    if space not in made:
                        made[space] = _under(shadow(*space), label, rule, space, seed)
                    outcome.ends[place, method] = claim.support(made[space])
                except REFUSALS as error:
                    outcome.notes[place, method] = explain(error)

    def compete(self, label: str, data: Any, method: int, outcome: Outcome) -> None:
        try:
            answer = self.competitors[label](data)
            if isinstance(answer, RandomSet):
                answer = {text: claim.support(answer) for text, claim in self.claims.items()}
        except REFUSALS as error:
            outcome.notes[ALL, method] = explain(error)
            return
        answers = answer if isinstance(answer, Mapping) else {next(iter(self.claims)): answer}
        if not set(answers) & set(self.claims):
            raise ValueError(f"competitor {label!r} gave no belief for any of {list(self.claims)}")
        for place, text in enumerate(self.claims):
            if text in answers:
                belief, plausibility = _as_pair(answers[text], label)
                if 0 <= belief <= plausibility <= 1:
                    outcome.ends[place, method] = belief, plausibility
                else:
                    fault = f"({belief}, {plausibility}) is not a belief and a plausibility"
                    outcome.notes[place, method] = fault


def _under(
    sets: RandomSet,
    label: str,
    rule: Rule | None,
    space: tuple[str, ...],
    seed: np.random.SeedSequence,
) -> RandomSet:
    if rule is not None:
        filled = sets.normalize()
        return filled.derive(_as_sets(filled.select(*space, rule=rule, rng=seed)), space)
    return sets if label == PLAIN else sets.consonant(*space, method=CONSONANT[label], rng=seed)


def _as_sets(points: Floats) -> Sets:
    """Points at infinity, as a rule picks from unbounded sets, are put very far out."""
    return Polyhedral(Batch(PointPieces(points.clip(-1e100, 1e100))))


def _as_pair(answer: Any, label: str) -> tuple[float, float]:
    try:
        belief, plausibility = np.broadcast_to(np.asarray(answer, dtype=np.float64), 2).tolist()
    except (TypeError, ValueError):
        raise TypeError(
            f"competitor {label!r} must return a RandomSet, a probability, (belief, plausibility), "
            f"or a dict of such numbers by assertion, not {answer!r}"
        ) from None
    return belief, plausibility
