"""Answers as strict JSON, or as tables whose digits match the Monte Carlo error."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from randset.cli.answers import Answers
from randset.montecarlo.results import rounded

_MASSES = {"belief": "belief", "disbelief": "disbelief", "dont_know": "don't know"}


def as_json(answers: Answers) -> str:
    return json.dumps(_strict(answers), indent=2, allow_nan=False) + "\n"


def _strict(value: Any) -> Any:
    """JSON has no infinity. These strings are the ones that most languages read as a number."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {math.inf: "Infinity", -math.inf: "-Infinity"}.get(value)
    return value


def as_text(answers: Answers) -> str:
    sections = ["\n".join(_heading(answers))]
    sections += [_table(list(_band_rows(label, answers))) for label in answers.get("bands", ())]
    sections.append("\n".join(map(_comparison, answers.get("comparisons", ()))))
    if "parameters" in answers:
        sections.append(_table(list(_parameter_rows(answers))))
    if answers["assertions"]:
        sections.append(_table(list(_assertion_rows(answers["assertions"]))))
    sections += _checks(answers)
    return "\n\n".join(filter(None, sections)) + "\n"


def _heading(answers: Answers) -> Iterator[str]:
    if "data" in answers:
        data = answers["data"]
        counted = [f"{count:,} {name}" for name, count in data.items() if name != "lines" and count]
        yield f"data   {', '.join(counted)}; lines {data['lines'][0]:,} to {data['lines'][1]:,}"
    if answers.get("model"):
        yield f"model  {answers['model']}"
    if answers.get("labels"):
        yield f"where  {', '.join(f'{name} is {text}' for name, text in answers['labels'].items())}"
    if "draws" in answers:
        yield f"sets   {answers['draws']:,}, with points picked by {answers['rule']}"
    if "consonant" in answers:
        yield f"belief from consonant sets, by the method {answers['consonant']}"
    if answers["conflict"]:
        line = f"conflict {answers['conflict']:.4g}"
        if "weight_of_conflict" in answers:
            weight = rounded(
                answers["weight_of_conflict"], answers["weight_of_conflict_se"] or 1e-3
            )
            line += f", of weight {weight}"
        yield line
    if sources := answers.get("sources"):
        held = f"{sources['pooled']:,} of {sources['count']:,} files hold their evidence."
        yield f"{held} {sources.get('verdict', '')}".rstrip()


def _parameter_rows(answers: Answers) -> Iterator[list[str]]:
    level = f"{100 * answers['level']:.10g}%"
    yield ["parameter", "median", f"{level} interval", f"{level} outer interval", "ESS", "R-hat"]
    for name, found in answers["parameters"].items():
        outer = _interval(found["outer_interval"], found["outer_interval_se"])
        if found["interval"] is None:
            yield [name, "-", "-", outer, "-", "-"]
            continue
        median = rounded(found["median"], found["median_se"])
        diagnostics = rounded(found["ess"], max(found["ess"] / 10, 1)), f"{found['r_hat']:.2f}"
        yield [
            name,
            median,
            _interval(found["interval"], found["interval_se"]),
            outer,
            *diagnostics,
        ]


def _band_rows(label: str, answers: Answers) -> Iterator[list[str]]:
    level = f"{100 * answers['level']:.10g}%"
    time = f"time ({label})" if label else "time"
    yield [time, "at risk", "survival", f"{level} interval", f"{level} outer interval"]
    for row in answers["bands"][label]:
        intervals = (
            _interval([row[end] for end in ends], [row[f"{end}_se"] for end in ends])
            for ends in (("low", "high"), ("outer_low", "outer_high"))
        )
        median = rounded(row["median"], row["median_se"])
        yield [f"{row['time']:.12g}", f"{row['at_risk']:,}", median, *intervals]


def _comparison(test: Answers) -> str:
    p, error = test["p_value"], test["p_value_se"]
    shown = f"= {rounded(p, error)}" if p else f"< {3 * error:.1g}"
    return f"test of equal curves for {' and '.join(test['groups'])}: p {shown}"


def _interval(ends: Sequence[float], errors: Sequence[float]) -> str:
    if max(errors) < 4 * min(errors):  # ends that are about as precise read best with equal digits
        errors = [max(errors)] * 2
    low, high = map(rounded, ends, errors)
    return f"{low} to {high}"


def _assertion_rows(assertions: Answers) -> Iterator[list[str]]:
    columns = _MASSES | {"plausibility": "plausibility"}
    for rare in ("empty", "undecided"):
        if any(masses[rare] for masses in assertions.values()):
            columns[rare] = rare
    yield ["assertion", *columns.values(), "std. error"]
    for text, masses in assertions.items():
        yield [text, *(rounded(masses[name], masses["se"]) for name in (*columns, "se"))]


def _checks(answers: Answers) -> Iterator[str]:
    if test := answers.get("goodness_of_fit"):
        yield f"goodness of fit: p = {rounded(test['p_value'], test['p_value_se'])}"
    if effects := answers.get("effects"):
        rows = [["level", "effect", f"{100 * answers['level']:.10g}% interval", "off"]]
        for row in effects:
            digit = (row["high"] - row["low"]) / 50
            ends = _interval([row["low"], row["high"]], [digit, digit])
            name = f"{row['factor']} {row['level']}"
            rows.append([name, rounded(row["effect"], digit), ends, "yes" if row["off"] else "no"])
        yield _table(rows)
    if models := answers.get("models"):
        columns = {"log_likelihood": "log likelihood", "aic": "AIC", "weight": "weight"}
        columns["p_value"] = "goodness of fit"
        rows = [["model", *columns.values()]]
        for row in models:
            figures = ("-" if math.isnan(row[name]) else f"{row[name]:.3f}" for name in columns)
            rows.append([row["model"], *figures])
        notes = (f"{row['model']}: {row['note']}" for row in models if row["note"])
        yield "\n".join([_table(rows), *notes])


def _table(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows)
    return "\n".join("   ".join(cells) for cells in lines)
