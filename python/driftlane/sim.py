"""Simulated detectors, with their truth."""

from ._core.sim import *  # noqa: F403
