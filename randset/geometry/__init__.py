"""Batches of intervals, polygons and polyhedra in flat arrays. There is no probability here."""

from randset.geometry.batch import Batch, FocalSet, concatenate
from randset.geometry.generators import MAX_VERTICES, Generators
from randset.geometry.halfspaces import Halfspaces
from randset.geometry.intervals import IntervalPieces
from randset.geometry.measures import centroids, diameters, dimensions, uniform_points, volumes
from randset.geometry.open_pieces import OpenPieces
from randset.geometry.operations import (
    MAX_PIECES,
    contains,
    covering_weight,
    intersect,
    intersect_pairs,
    product,
    unite,
)
from randset.geometry.pairs import MAX_PAIRS, PairLimitError, meeting_pairs
from randset.geometry.piece_measures import MAX_SIMPLICES
from randset.geometry.pieces import Pieces
from randset.geometry.points import PointPieces
from randset.geometry.polygons import PolygonPieces
from randset.geometry.polyhedra import PolyhedronPieces
from randset.geometry.shapes import from_shapely, to_shapely
from randset.geometry.solve import from_halfspaces

__all__ = [
    "MAX_PAIRS",
    "MAX_PIECES",
    "MAX_SIMPLICES",
    "MAX_VERTICES",
    "Batch",
    "FocalSet",
    "Generators",
    "Halfspaces",
    "IntervalPieces",
    "OpenPieces",
    "PairLimitError",
    "Pieces",
    "PointPieces",
    "PolygonPieces",
    "PolyhedronPieces",
    "centroids",
    "concatenate",
    "contains",
    "covering_weight",
    "diameters",
    "dimensions",
    "from_halfspaces",
    "from_shapely",
    "intersect",
    "intersect_pairs",
    "meeting_pairs",
    "product",
    "to_shapely",
    "uniform_points",
    "unite",
    "volumes",
]
