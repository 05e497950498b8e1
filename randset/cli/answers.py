"""What the command finds out about a random set, as the plain values that --json prints."""

from __future__ import annotations

import warnings
from argparse import Namespace
from typing import Any

from randset.belief import Masses, MassFunction, RandomSet
from randset.belief.agreement import agreement
from randset.cli.arguments import UsageError
from randset.rules import as_rule
from randset.studies.beliefs import Claim

Answers = dict[str, Any]


def about_sets(sets: RandomSet, options: Namespace) -> Answers:
    rule = as_rule(options.rule).name
    assertions = {
        text: _masses(sets_for(sets, text, options).masses(text))
        for text in options.assertions or ()
    }
    expressions = [*sets.names, *(options.intervals or ())]
    return {
        "draws": len(sets),
        "conflict": float(sets.conflict),
        "weight_of_conflict": float(sets.weight_of_conflict),
        "weight_of_conflict_se": sets.weight_of_conflict.se,
        "level": options.level,
        "side": options.side,
        "rule": rule,
        "parameters": {text: _parameter(sets, text, options) for text in expressions},
        "assertions": assertions,
    } | ({"consonant": method} if (method := consonant_method(options)) else {})


def consonant_method(options: Namespace) -> Any:
    method = options.consonant_method or ("sets" if options.consonant else None)
    if method and not options.assertions:
        raise UsageError("--consonant changes the beliefs alone, so it needs --assert")
    return method


def sets_for(sets: RandomSet, assertion: str, options: Namespace) -> RandomSet:
    """Under --consonant, nested regions of the parameters that the assertion names."""
    if not (method := consonant_method(options)):
        return sets
    about = Claim.of(assertion, sets.names).about
    return sets.consonant(*about, method=method, rng=getattr(options, "seed", None) or 0)


def about_sources(sources: list[RandomSet], options: Namespace) -> Answers:
    """How many hold their evidence, and whether they agree."""
    found: Answers = {"count": len(sources), "pooled": sum(bool(s.evidence) for s in sources)}
    try:
        check = agreement(*sources, labels=options.files, rng=options.seed)
    except ValueError as error:
        warnings.warn(f"the sources' agreement was not checked: {error}", stacklevel=2)
        return found
    return found | {
        "agree": check.agree,
        "p_value": check.p_value,
        "odd_one_out": check.odd_one_out,
        "verdict": check.verdict,
    }


def _parameter(sets: RandomSet, text: str, options: Namespace) -> Answers:
    outer = sets.outer_interval(text, options.level, side=options.side)
    found: Answers = dict.fromkeys(
        ("median", "median_se", "interval", "interval_se", "ess", "r_hat")
    )
    found |= {"outer_interval": list(outer), "outer_interval_se": list(outer.se)}
    try:
        which = {"level": options.level, "side": options.side, "kind": options.interval_kind}
        row = sets.summary(text, rule=as_rule(options.rule), **which).iloc[0]
    except ValueError as error:  # sets that are unbounded can leave a rule nothing to pick
        warnings.warn(f"{text} has only an outer interval: {error}", stacklevel=2)
        return found
    found |= {name: row[name] for name in ("median", "median_se", "ess", "r_hat")}
    return found | {
        "interval": [row["low"], row["high"]],
        "interval_se": [row["low_se"], row["high_se"]],
    }


def about_labels(masses: MassFunction, options: Namespace) -> Answers:
    """An assertion about a finite frame is a list of labels, with commas between them."""
    if options.plot or options.rule or options.intervals:
        raise ValueError("a mass function on a finite frame has no --plot, --rule or --interval")
    if consonant_method(options):
        raise UsageError("--consonant is for random sets, not mass functions")
    known = {str(label): label for label in masses.frame}

    def members(text: str) -> list[Any]:
        parts = [text] if text in known else map(str.strip, text.strip("{}").split(","))
        return [known.get(part, part) for part in parts]

    texts = options.assertions or known
    return {
        "conflict": float(masses.conflict),
        "assertions": {text: _masses(masses.masses(members(text))) for text in texts},
    }


def _masses(masses: Masses) -> Answers:
    names = ("belief", "disbelief", "dont_know", "plausibility", "empty", "undecided", "se")
    return {name: float(getattr(masses, name)) for name in names}
