"""Error laws as parts of evidence: when two are the same, and how a file holds one."""

from __future__ import annotations

import numpy as np
import scipy

from randset.models.laws import Law
from randset.samplers.evidence.sources import Fields


def law_key(law: Law) -> str | bytes:
    """Equal for laws that the samplers cannot tell apart."""
    return str(law.name) if law.table is None else law.table.tobytes()


def law_fields(law: Law) -> Fields:
    """A compiled law's name, or a scipy family's name with its shapes, loc and scale."""
    if law.name:
        return {"law": law.name}
    frozen = law.distribution
    family = getattr(frozen, "dist", frozen)
    named = vars(scipy.stats).get(getattr(family, "name", ""))
    if named.__class__ is not family.__class__:
        raise ValueError(
            f"the error law {law!r} cannot be saved, since it is not one of scipy.stats's named "
            "distributions: save the sets without evidence=True"
        )
    keys = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(keys, frozen.args, strict=False)) | frozen.kwds
    return {"law": family.name, "law_parameters": np.array([given[key] for key in keys], float)}


def law_from(record: Fields) -> Law:
    if "law_parameters" not in record:
        return Law(str(record["law"]))
    family = getattr(scipy.stats, record["law"], None)
    if not isinstance(family, scipy.stats.rv_continuous):
        raise ValueError(f"scipy.stats has no continuous distribution {record['law']!r}")
    return Law(family(*record["law_parameters"].tolist()))
