"""The evidence that sampled sets hold, which implements `randset.belief.evidence.Evidence`.

A `Source` is one model's data. Sources that share parameters form a `SourceGroup`, which is drawn
as one stack of rows. A `Pool` holds groups, and the priors that they were combined with. The
conflict and the contour rest on one number for each group, which `normaliser` estimates.
"""

from __future__ import annotations

from typing import Any

from randset import models
from randset.belief import RandomSet
from randset.belief.evidence import EvidenceRecord
from randset.samplers.built_in import SAMPLERS
from randset.samplers.evidence import families, nonlinear, regressions, tallies
from randset.samplers.evidence.group import SourceGroup, connected
from randset.samplers.evidence.logarithms import Deferred, LogProbability
from randset.samplers.evidence.pool import Part, Pool
from randset.samplers.evidence.sources import Source, all_names
from randset.samplers.registry import Sampler
from randset.samplers.run import Run

#: The models whose sources merge and can be saved. Others need only register their rows.
SOURCES: dict[type[models.Model], type[Source]] = {
    models.Linear: regressions.LinearSource,
    models.Binary: regressions.BinarySource,
    models.Ordinal: regressions.OrdinalSource,
    models.PoissonRegression: regressions.PoissonRegressionSource,
    models.Nonlinear: nonlinear.NonlinearSource,
    models.Family: families.FamilySource,
    models.Binomial: tallies.BinomialSource,
    models.Poisson: tallies.PoissonSource,
    models.Categorical: tallies.CategoricalSource,
}


def evidence_of(model: models.Model, data: Any, sampler: Sampler, run: Run) -> Pool | None:
    """What a run was drawn from, if its sampler has rows."""
    for model_class, source in SOURCES.items():
        if sampler is SAMPLERS[model_class]:
            return Pool.of(source(model, data, sampler), run)
    return Pool.of(Source(model, data, sampler), run) if sampler.rows else None


def restored(record: EvidenceRecord[RandomSet]) -> Pool:
    """The evidence that `Pool.record` described."""
    kinds = {source.kind: (source, SAMPLERS[model]) for model, source in SOURCES.items()}
    sources = []
    for stored in record.sources:
        if stored.kind not in kinds:
            raise ValueError(f"it holds evidence of an unknown kind, {stored.kind!r}")
        kind, sampler = kinds[stored.kind]
        source = kind(*kind.from_record(dict(stored.fields)), sampler)
        if not len(source.names) == len(stored.names) == len(set(stored.names)):
            raise ValueError("the names in its evidence do not match the model's parameters")
        sources.append(source.named(stored.names))
    known = all_names([s.names for s in sources] + [prior.names for prior in record.priors])
    if not (sources and set(record.sets.names) <= set(known) and record.draws > 0 <= record.seed):
        raise ValueError("its evidence does not describe its sets")
    groups = (
        SourceGroup(tuple(sources[place] for place in places))
        for places in connected([source.names for source in sources])
    )
    parts = tuple(Part.of(group, record.draws, record.seed) for group in groups)
    meeting = ((Deferred.known(LogProbability(*record.meeting)), 1),)
    return Pool(record.sets.names, parts, record.draws, record.seed, record.priors, meeting)
