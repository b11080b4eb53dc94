"""Pixel detectors such as CMS's: from FED words or digis to hits."""

from ._core.pixel import *  # noqa: F403
