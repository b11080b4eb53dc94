"""Finds the page files that must be reconstructed together, because they hold parts of the same time frames."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import _core

ORBIT_COUNTER = 1 << 32


class _Cover(NamedTuple):
    first_orbit: int
    end_orbit: int
    links: int
    """A bit for each."""
    path: Path


def _have_same_links(a: _Cover, b: _Cover) -> bool:
    return 2 * (a.links & b.links).bit_count() > min(a.links.bit_count(), b.links.bit_count())


def _is_rival(a: _Cover, later: _Cover) -> bool:
    """With the same links at the same time, they are of different runs. A cut may go through one orbit."""
    return _have_same_links(a, later) and later.first_orbit < max(a.end_orbit - 1, a.first_orbit + 1)


def _shares_frame(a: _Cover, later: _Cover, orbits: int) -> bool:
    if not _have_same_links(a, later):
        return later.first_orbit < max(a.end_orbit, a.first_orbit + orbits)
    is_cut_between_frames = later.first_orbit == a.end_orbit and (later.first_orbit - a.first_orbit) % orbits == 0
    return later.first_orbit <= a.end_orbit and not _is_rival(a, later) and not is_cut_between_frames


def _near_pairs(covers: list[_Cover], orbits: int) -> Iterator[tuple[_Cover, _Cover]]:
    for place, a in enumerate(covers):
        for later in itertools.islice(covers, place + 1, None):
            if later.first_orbit > a.end_orbit + orbits:
                break
            yield a, later


def _connected(covers: list[_Cover], orbits: int) -> Iterator[list[_Cover]]:
    groups = {cover: [cover] for cover in covers}
    for a, later in _near_pairs(covers, orbits):
        if groups[a] is not groups[later] and _shares_frame(a, later, orbits):
            groups[a] += groups[later]
            groups |= dict.fromkeys(groups[later], groups[a])
    for group in (sorted(group) for cover, group in groups.items() if group[0] is cover):
        rivals = next((pair for pair in _near_pairs(group, orbits) if _is_rival(*pair)), None)
        folders = dict.fromkeys(cover.path.parent for cover in group)
        if rivals is None:
            yield group
        elif len(folders) > 1:
            for folder in folders:
                yield from _connected([cover for cover in group if cover.path.parent == folder], orbits)
        else:
            raise _core.InputError(
                f"{rivals[0].path} and {rivals[1].path} have the same links in the same orbits, so it is unclear "
                "which files go together; give each run a folder of its own"
            )


def page_groups(paths: Iterable[Path], orbits: int) -> dict[Path, tuple[Path, ...]]:
    """By page file: the files that it goes with, itself included. Other files and unreadable ones are left out."""

    def survey(path: Path) -> tuple[int, int, str] | None:
        try:
            return _core.io.survey(path, orbits)
        except _core.Error:  # Its own job will tell.
            return None

    paths = list(paths)
    with ThreadPoolExecutor() as pool:
        surveys = {path: found for path, found in zip(paths, pool.map(survey, paths), strict=True) if found}
    # The counter wraps, so count from half a turn before one of the files.
    origin = next((found[0] for found in surveys.values()), 0) - ORBIT_COUNTER // 2
    covers = []
    for path, (first_orbit, n_orbits, links) in surveys.items():
        start = (first_orbit - origin) % ORBIT_COUNTER
        covers.append(_Cover(start, start + n_orbits, int(links, 2), path))
    groups = [tuple(sorted(cover.path for cover in group)) for group in _connected(sorted(covers), orbits)]
    return {path: group for group in groups for path in group}
