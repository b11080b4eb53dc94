"""A result's pictures and contents as one HTML page."""

import base64
import html
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, plots
from ._core import sim
from ._extras import require
from ._files import read, read_tpc_conditions
from ._paths import PathLike, blaming, write_text
from .table import Table

COS_PA_MIN = 0.999
RADIUS_MIN, RADIUS_MAX = 0.9, 30
"""In cm. Further out most candidates are chance, so the display prefers those just inside."""
MOST_TRACKS_DRAWN = 1000
"""With more, the display shows one collision."""
MOST_V0S_DRAWN = 6
DEDX_COLUMNS = ("dedx", "fTPCsignal", "fTPCSignal")
MASS_COLUMNS = ("mass_k0s", "mass_lambda", "mass_antilambda")
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1200px; margin: 2em auto; padding: 0 1em }
main { display: flex; flex-wrap: wrap } figure { margin: 0 0 2em } img { width: 100% }
.wide { width: 100% } .narrow { width: 50%; min-width: 20em } figcaption { padding: 0 1em }
td, th { text-align: left; padding: 0 2em 0 0 } .count { text-align: right } pre { overflow-x: auto }
"""

Picture = tuple[str, str, Any]
"""A title, a remark and a figure."""


class Result:
    """Each table comes from the first of the files that has it."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.homes: dict[str, Path] = {}
        self.columns: dict[str, list[str]] = {}
        self.n_rows: dict[str, int] = {}
        self.attributes: dict[str, Any] = {}
        for path in paths:
            reader = _core.io.Reader(path)
            self.attributes = reader.attributes | self.attributes
            for table in reader.tables:
                if table not in self.homes:
                    self.homes[table], self.columns[table] = path, reader.columns(table)
                    self.n_rows[table] = reader.n_rows(table)

    def has(self, table: str, *columns: str) -> bool:
        return self.n_rows.get(table, 0) > 0 and set(columns) <= set(self.columns[table])

    def first_frame(self, table: str) -> int | None:
        return _core.io.Reader(self.homes[table]).first_frame(table) if self.has(table, "frame") else None

    def read(self, table: str, *columns: str, frame: int | None = None) -> Table:
        return read(self.homes[table], [f"{table}/{column}" for column in columns] or table, frame=frame)[table]

    def optional(self, table: str, frame: int | None) -> Table | None:
        return self.read(table, frame=frame) if self.has(table) else None

    def linked_clusters(self, frame: int | None) -> tuple[Table, Table] | None:
        """The clusters or points, and `track_clusters` with rows of those, although they may be in another file."""
        table = "points" if self.has("tracks", "event") else "clusters"
        if not (self.has(table) and self.has("track_clusters")):
            return None
        return self.read(table, frame=frame), self.read("track_clusters", frame=frame)


def well_pointing(v0s: Table) -> Table:
    v0s = plots._in_their_own_right(v0s)
    return v0s[np.flatnonzero((v0s.cos_pa > COS_PA_MIN) & (np.hypot(v0s.x, v0s.y) > RADIUS_MIN))]


def display(result: Result) -> Picture:
    frame = result.first_frame("tracks")
    tracks, collisions = result.read("tracks", frame=frame), result.optional("collisions", frame)
    remarks = [] if frame is None or "event" in tracks else [f"Time frame {frame}."]
    v0s = None
    if collisions and result.has("v0s", "cos_pa", *MASS_COLUMNS):
        v0s = well_pointing(result.read("v0s", frame=frame))
        from_lambda = np.minimum(abs(v0s.mass_lambda - plots._LAMBDA_GEV), abs(v0s.mass_antilambda - plots._LAMBDA_GEV))
        v0s = v0s[np.flatnonzero((abs(v0s.mass_k0s - plots._K0S_GEV) < 0.012) | (from_lambda < 0.005))]
    collision = None
    if (
        collisions
        and len(collisions) > 1
        and ("collision" in tracks or "event" in tracks or len(tracks) > MOST_TRACKS_DRAWN)
    ):
        collision = int(np.bincount(v0s.collision.astype(int)).argmax()) if v0s else 0
        remarks.append(f"Collision {collision} of {len(collisions)}.")
    if v0s:
        v0s = v0s if collision is None else v0s[np.flatnonzero(v0s.collision == collision)]
        radii = np.hypot(v0s.x, v0s.y)
        v0s = v0s[np.argsort(np.where(radii < RADIUS_MAX, -radii, radii))[:MOST_V0S_DRAWN]]
        remarks.append(f"Of the V0s that point well and have a K⁰'s or a Λ's mass, {len(v0s)} are drawn.")
    clusters, links = result.linked_clusters(frame) or (None, None)
    if "event" in tracks and not collisions:
        tracks = tracks[: int(np.append(tracks.event != tracks.event[0], True).argmax())]
        links = links[np.flatnonzero(links.track < len(tracks))] if links else None
        remarks.append(f"Event {tracks.event[0]}.")
    conditions = read_tpc_conditions(result.homes["tracks"])
    figure = plots.event_display(
        tracks, collisions, v0s, clusters=clusters, track_clusters=links, conditions=conditions, collision=collision
    )
    return "Event display", " ".join(remarks), figure


def efficiency(result: Result) -> Iterator[Picture]:
    truth = ("digits", "particles", "digit_labels")
    if all(map(result.has, (*truth, "tracks"))) and (linked := result.linked_clusters(0)):
        frame = sim.TpcFrame(**{table: result.read(table, frame=0) for table in truth})  # type: ignore[arg-type]
        score = sim.score_tracks(frame, linked[0], result.read("tracks", frame=0), linked[1])
        remark = f"{score.found} of {score.findable} findable primaries have a track."
        yield "Tracking efficiency", remark, plots.efficiency(frame.particles, score)


def pictures(result: Result) -> Iterator[Picture]:
    if result.has("tracks"):
        yield display(result)
    if result.has("v0s", "cos_pa", *MASS_COLUMNS):
        shapes = [column for column in ("armenteros_alpha", "armenteros_qt") if result.has("v0s", column)]
        flag = ["is_for_cascade"] if result.has("v0s", "is_for_cascade") else []
        v0s = well_pointing(result.read("v0s", "x", "y", "cos_pa", *MASS_COLUMNS, *shapes, *flag))
        remark = f"{len(v0s)} V0s with cos_pa > {COS_PA_MIN}, more than {RADIUS_MIN} cm from the beam."
        yield "Mass peaks", remark, plots.mass_peaks(v0s)
        if len(shapes) == 2:
            yield "Armenteros plot", "The same V0s.", plots.armenteros(v0s)
    for column in [column for column in DEDX_COLUMNS if result.has("tracks", column)][:1]:
        yield "Ionisation", "", plots.dedx(result.read("tracks", "tgl", "q_pt", column), column)
    yield from efficiency(result)
    if result.has("clusters"):
        frame = result.first_frame("clusters")
        figure = plots.pad_time(result.read("clusters", frame=frame), result.optional("digits", frame))
        yield "Pads and time", "Where the clusters are densest. The bars are their widths.", figure
    if result.has("hits"):
        yield "Pixel hits", "All events.", plots.pixel_hit_map(result.read("hits", "x", "y", "z", "r"))
    if result.has("pixel_tracks", "vertex") and result.has("vertices"):
        tracks = result.read("pixel_tracks", "event", "z0", "tgl", "q_pt", "vertex")
        figure = plots.pixel_vertices(tracks, result.read("vertices", "event", "z", "sum_pt2"), int(tracks.event[0]))
        yield "Pixel tracks and vertices", f"Event {tracks.event[0]}. Grey tracks have no vertex.", figure


def text(value: object) -> str:
    return html.escape(str(value))


def as_html(picture: Picture) -> str:
    title, remark, figure = picture
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    kind = "wide" if figure.get_figwidth() > 8 else "narrow"
    caption = f"<figcaption><b>{text(title)}.</b> {text(remark)}</figcaption>"
    return f'<figure class="{kind}"><img alt="{text(title)}" src="{source}">{caption}</figure>'


def report(inputs: PathLike | Sequence[PathLike], output: PathLike) -> None:
    """Writes every picture that a result allows as one HTML page, which needs no other file.

    Args:
        inputs: The result. Later files add the tables that it lacks: a simulation gives the digits and the truth.
        output: The page.
    """
    require("matplotlib")
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not paths:
        raise _core.InputError("no file was given")
    _core.io.check_not_an_input(output, paths)
    result = Result(paths)
    with blaming(paths[0], "cannot be drawn"):
        figures = [as_html(picture) for picture in pictures(result)]
    tables = [
        f'<tr><td>{text(table)}<td class="count">{result.n_rows[table]:,}<td>{text(home.name)}'
        for table, home in result.homes.items()
    ]
    attributes = [f"{name} = {value}" for name, value in sorted(result.attributes.items()) if name != "settings"]
    settings = "\n".join([*attributes, "", str(result.attributes.get("settings", ""))])
    page = [
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{text(paths[0].name)}</title>',
        f"<style>{STYLE}</style><h1>{text(paths[0].name)}</h1><main>",
        *(figures or ["<p>There is nothing to draw: no clusters, tracks, V0s or hits.</p>"]),
        '</main><h2>Tables</h2><table><tr><th>table<th class="count">rows<th>file',
        *tables,
        "</table><details><summary>Conditions and settings</summary>",
        f"<pre>{text(settings)}</pre></details></html>\n",
    ]
    write_text(Path(output), "\n".join(page))
