"""Which sampler serves which class of model."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from randset.belief import RandomSet
from randset.curves import RandomCurves
from randset.models import Model
from randset.samplers.run import Run

if TYPE_CHECKING:
    from randset.samplers.smooth import Rows

#: A function of the model, the data as the user gave them, and the run.
Draw: TypeAlias = Callable[[Any, Any, Run], RandomSet]
DrawCurves: TypeAlias = Callable[[Any, Any, Run], RandomCurves]


class Sampler(NamedTuple):
    """What `sample` calls by default, and what it calls for ``method="rejection"``.

    With ``rows(model, data)``, which may give None, the sets hold their evidence.
    """

    draw: Draw | DrawCurves
    reject: Draw | DrawCurves | None = None
    rows: Callable[[Any, Any], Rows | None] | None = None


_REGISTERED: dict[type[Model], Sampler] = {}


def register_sampler(model_class: type[Model], draw: Draw, reject: Draw | None = None) -> None:
    """Tell `sample` how to draw the sets of a class of model, and of its subclasses.

    Parameters
    ----------
    model_class : type
        A subclass of `randset.models.Model`. The registration nearest to a model's own class wins.
    draw : callable
        ``draw(model, data, run)`` returns a `RandomSet`. ``run`` is a `randset.samplers.Run`, which
        holds the number of draws and the random streams.
    reject : callable, optional
        The same for ``method="rejection"``, which is refused without it.
    """
    if not (isinstance(model_class, type) and issubclass(model_class, Model)):
        raise TypeError(f"model_class must be a subclass of Model, not {model_class!r}")
    if not callable(draw) or not (reject is None or callable(reject)):
        raise TypeError("draw and reject must be functions of (model, data, run)")
    _REGISTERED[model_class] = Sampler(draw, reject)


def sampler_for(model: Model, built_in: dict[type[Model], Sampler]) -> Sampler:
    """The sampler of the model's class, or of its nearest base class that has one."""
    known = built_in | _REGISTERED
    for base in type(model).__mro__:
        if base in known:
            return known[base]
    raise TypeError(
        f"model is a {type(model).__name__}, which has no sampler: "
        "give it one with randset.register_sampler"
    )
