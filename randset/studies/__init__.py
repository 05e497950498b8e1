"""Whether an answer can be trusted: simulation studies of methods, and checks of models."""

from randset.studies.coverage import coverage_study
from randset.studies.effects import level_effects
from randset.studies.goodness import ModelCheck, compare_models, goodness_of_fit
from randset.studies.validity import belief_study

__all__ = [
    "ModelCheck",
    "belief_study",
    "compare_models",
    "coverage_study",
    "goodness_of_fit",
    "level_effects",
]
