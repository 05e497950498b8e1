"""Compiled kernels, built from ``csrc/``."""
