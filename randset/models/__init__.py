"""Structural equations. They describe how data arise; `randset.sample` inverts them."""

from randset.models.base import Model

__all__ = ["Model"]
