"""Saved files. Nothing outside this folder knows their format."""

from randset.storage.records import load, save

__all__ = ["load", "save"]
