"""Pixel detectors such as CMS's: from FED words or digis to hits, tracks and primary vertices."""

from ._cms import iterate_cms as iterate_cms
from ._core.pixel import *  # noqa: F403
