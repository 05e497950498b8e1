"""The sets of a random set, behind one interface. Only this folder knows their kinds."""

from randset.sets.cover import NoCover
from randset.sets.fingerprints import fingerprints, may_be_fewer
from randset.sets.intervals import from_intervals, interval_ends
from randset.sets.membership import covering_weight, hold_region, holders
from randset.sets.protocol import Curved, Polyhedral, Sets, as_sets, empty_set
from randset.sets.verdicts import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED
from randset.sets.view import View

__all__ = [
    "EMPTY",
    "INSIDE",
    "OUTSIDE",
    "STRADDLES",
    "UNDECIDED",
    "Curved",
    "NoCover",
    "Polyhedral",
    "Sets",
    "View",
    "as_sets",
    "covering_weight",
    "empty_set",
    "fingerprints",
    "from_intervals",
    "hold_region",
    "holders",
    "interval_ends",
    "may_be_fewer",
]
