"""Batches of intervals, polygons and polyhedra in flat arrays. There is no probability here."""

from randset.geometry.batch import Batch, FocalSet, concatenate
from randset.geometry.generators import MAX_VERTICES, Generators
from randset.geometry.halfspaces import Halfspaces
from randset.geometry.intervals import IntervalPieces
from randset.geometry.pieces import Pieces
from randset.geometry.points import PointPieces
from randset.geometry.polygons import PolygonPieces
from randset.geometry.polyhedra import PolyhedronPieces
from randset.geometry.solve import from_halfspaces

__all__ = [
    "MAX_VERTICES",
    "Batch",
    "FocalSet",
    "Generators",
    "Halfspaces",
    "IntervalPieces",
    "Pieces",
    "PointPieces",
    "PolygonPieces",
    "PolyhedronPieces",
    "concatenate",
    "from_halfspaces",
]
