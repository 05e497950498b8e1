"""Model checks in the command, and the other models that --compare and --data-from describe."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import randset as rs
from randset.cli.answers import Answers
from randset.cli.arguments import UsageError
from randset.cli.figure import draw_each
from randset.cli.request import prepare
from randset.models import Mixed, Model


def other_model(options: Namespace, words: str) -> Model:
    """The model of unprepared ``options`` under another law, such as ``log error=gumbel_l``."""
    given = dict(word.partition("=")[::2] for word in words.split())
    other = deepcopy(options)
    other.log = given.pop("log", None) is not None
    other.error, other.family, other.scale = (
        given.pop("error", None),
        given.pop("family", None),
        None,
    )
    other.model = None if other.family or other.model == "family" else other.model
    try:
        numbers = {name: float(value) for name, value in given.items()}
    except ValueError:
        numbers = {"": 0.0}
    if not other.family:
        other.scale = numbers.pop("scale", None)
    if "" in numbers or (numbers and not other.family):
        raise UsageError(
            f"{words!r} does not describe a model: write such as 'log error=gumbel_l', 'scale=2' "
            "or 'family=gamma loc=0'"
        )
    other.fix = list(numbers.items()) or None
    return prepare(other).model()


def candidates(options: Namespace) -> dict[str, Model]:
    if options.compare and options.file == "-":
        raise UsageError("--compare reads the data again for each model, so it needs a file")
    return {words: other_model(options, words) for words in options.compare or ()}


def about_model(
    model: Model, data: Any, sets: rs.RandomSet, others: dict[str, Model], options: Namespace
) -> Answers:
    answers: Answers = {}
    pictures: Sequence[Any] = ()
    if (options.check or options.check_plot) and isinstance(model, Mixed):
        table = rs.level_effects(model, sets, data, options.level, options.seed)
        answers["effects"] = table.astype({"level": str}).to_dict("records")
        pictures = [partial(rs.plots.effects, table)]
    elif options.check or options.check_plot:
        check = rs.goodness_of_fit(model, data, rng=options.seed)
        answers["goodness_of_fit"] = {
            "p_value": float(check.p_value),
            "p_value_se": check.p_value.se,
            "statistic": check.statistic,
            "log_likelihood": check.log_likelihood,
        }
        pictures = [partial(rs.plots.quantiles, check), partial(rs.plots.residuals, check)]
    if others:
        table = rs.compare_models({"as fitted": model} | others, data, rng=options.seed)
        answers["models"] = table.reset_index().to_dict("records")
    if options.check_plot:
        draw_each(pictures, options.check_plot)
    return answers
