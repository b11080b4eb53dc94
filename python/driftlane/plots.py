"""Pictures of results. Each function returns a matplotlib figure, and needs no screen.

To see one in a window or a notebook, pass `figure=matplotlib.pyplot.figure()`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _display
from ._columns import Array
from ._core import sim, tpc
from ._extras import require
from .table import FIT_CONDITIONS, Table, TableLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["armenteros", "dedx", "efficiency", "event_display", "mass_peaks", "pad_time", "pixel_hit_map"]

_BLUE, _ORANGE, _RED, _GREY = "#3b75af", "#e69f00", "#c81e3c", "#c4c4c4"
_K0S_GEV, _LAMBDA_GEV = 0.497611, 1.115683


def _panels(
    figure: "Figure | None", size: tuple[float, float], n_panels: int = 1, **keywords: Any
) -> tuple["Figure", Any]:
    figure = figure or require("matplotlib.figure").Figure()
    figure.set_size_inches(size)
    figure.set_layout_engine("constrained")
    return figure, figure.subplots(1, n_panels, **keywords)


def _density(axes: Any, x: Array, y: Array, bins: list[Array], label: str) -> None:
    counts = np.histogram2d(x, y, bins)[0]
    scale = require("matplotlib.colors").LogNorm(1, max(counts.max(), 2))
    axes.figure.colorbar(axes.pcolormesh(*bins, counts.T, norm=scale, rasterized=True), label=label, aspect=35)


def _spread(axes: Any, x: Array, y: Array, bins: list[Array], label: str) -> None:
    """As points while they are few enough to tell apart."""
    if len(x) > 5000:
        _density(axes, x, y, bins, label)
    else:
        axes.plot(x, y, ".", color=_BLUE, markersize=3.5, markeredgewidth=0)
    axes.set(xlim=bins[0][[0, -1]], ylim=bins[1][[0, -1]])


def _draw_in_both(views: Any, points: Array, style: str, **keywords: Any) -> None:
    """Points in rows; or lines, as arrays of those."""
    if points.ndim == 3:
        points = np.pad(points, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 3)
    if len(points) > 0:
        x, y, z = points.T
        views[0].plot(x, y, style, **keywords)
        views[1].plot(z, np.hypot(x, y), style, **keywords)


def _draw_tpc(views: Any, detector: tpc.Detector) -> None:
    radii, length = detector.rows.radius[[0, -1]], detector.drift_length_cm
    n_corners = detector.sectors_per_side if detector.row_shape == "flat" else 180
    corners = np.exp(1j * (detector.first_sector_phi + 2 * np.pi * np.arange(n_corners + 1) / n_corners))
    for radius in radii:
        outline = corners * radius / np.cos(np.pi / n_corners)
        views[0].plot(outline.real, outline.imag, color="0.5", linewidth=0.6)
    views[1].hlines(radii, -length, length, color="0.5", linewidth=0.6)
    views[1].vlines([-length, 0, length], *radii, color="0.5", linewidth=0.6)
    wide, long = 1.04 * radii[1] / np.cos(np.pi / n_corners), 1.04 * length
    views[0].set(xlabel="x (cm)", ylabel="y (cm)", xlim=(-wide, wide), ylim=(-wide, wide), aspect="equal")
    views[1].set(xlabel="z (cm)", ylabel="r (cm)", xlim=(-long, long), ylim=(0, wide))


def event_display(
    tracks: TableLike,
    collisions: TableLike | None = None,
    v0s: TableLike | None = None,
    *,
    clusters: TableLike | None = None,
    track_clusters: TableLike | None = None,
    conditions: tpc.Conditions | None = None,
    collision: int | None = None,
    figure: "Figure | None" = None,
) -> "Figure":
    """Tracks, loopers and V0s in xy and rz.

    Args:
        tracks: Of one time frame, or such as name their collision.
        collisions: A track from the tracker is drawn at the z that it has for the nearest in time.
        v0s: All are drawn, so cut them first.
        clusters: With `track_clusters`, the tracks are drawn as their clusters or points rather than as helices.
        track_clusters: The tracker's `tracks.clusters`.
        conditions: For tracks from the tracker; by default, the field and the drift that they were made with.
        collision: Draw only this one.
        figure: Where to draw; by default, in a new one.
    """
    figure, views = _panels(figure, (12, 5.6), 2, width_ratios=(1, 1.25))
    tracks = Table(tracks, "tracks")
    conditions = conditions or tpc.Conditions(**{n: v for n, v in tracks._attributes.items() if n in FIT_CONDITIONS})
    detector = conditions.detector or tpc.Detector()
    _draw_tpc(views, detector)
    collisions = Table({} if collisions is None else collisions, "collisions")
    v0s = Table({} if v0s is None else v0s, "v0s")
    if collision is not None and not 0 <= collision < len(collisions):
        raise _core.InputError(f"collision {collision} is not among the {len(collisions)} that were given")

    owner = np.full(len(tracks), -1)
    if len(collisions) > 0:
        owner = _display.nearest_collisions(tracks, collisions).astype(int)
    decay_points = np.full((len(tracks), 3), np.nan)
    if len(v0s) > 0:
        v0s = v0s if collision is None else v0s[v0s.collision == collision]
        vertices = np.column_stack([v0s.x, v0s.y, v0s.z])
        for daughters in (v0s.neg, v0s.pos):
            decay_points[daughters], owner[daughters] = vertices, v0s.collision
    is_daughter = ~np.isnan(decay_points[:, 0])
    is_shown = np.full(len(tracks), True) if collision is None else owner == collision
    is_looper = tracks.is_looper != 0 if "is_looper" in tracks else np.full(len(tracks), False)

    z = tracks.z
    field: Array | float | None = _core.io.stored(conditions)[0].get("bz_tesla")
    if "time0" in tracks:
        times = collisions.time[owner] if len(collisions) > 0 and "event" not in tracks else tracks.time0
        z = z + tracks.side * (times - tracks.time0) * conditions.drift_cm_per_bin
    elif len(collisions) > 0:
        field = collisions.bz_tesla[owner]

    def paths(chosen: Array) -> Array:
        if field is None:
            raise _core.SettingError("tracks cannot be drawn without their field; pass conditions that state it")
        rows = np.flatnonzero(chosen)
        return _display.helices(
            tracks[rows], z[rows], np.broadcast_to(field, len(z))[rows], detector, decay_points[rows]
        )

    kinds = [("tracks", ~is_looper & ~is_daughter, _BLUE), ("loopers", is_looper & ~is_daughter, _ORANGE)]
    if clusters is not None and track_clusters is not None:
        links = Table(track_clusters, "track_clusters")
        points = _display.cluster_points(Table(clusters, "clusters")[links.cluster], times[links.track], conditions)
        for label, is_of_kind, colour in kinds:
            chosen = points[(is_of_kind & is_shown)[links.track]]
            _draw_in_both(views, chosen, ".", color=colour, label=label, markersize=2, markeredgewidth=0)
    else:
        width = min(0.8, 6 / np.sqrt(is_shown.sum() + 1))
        for label, is_of_kind, colour in kinds:
            _draw_in_both(views, paths(is_of_kind & is_shown), "-", color=colour, label=label, linewidth=width)
    if len(v0s) > 0:
        _draw_in_both(views, paths(is_daughter), "-", color=_RED, label="V0 daughters", linewidth=1.1)
        origins = np.column_stack([collisions.x, collisions.y, collisions.z])[v0s.collision]
        _draw_in_both(views, np.stack([origins, vertices], axis=1), ":", color="black", linewidth=0.8)
        _draw_in_both(views, vertices, "o", color="black", label="V0 vertices", markersize=3)

    handles, labels = views[0].get_legend_handles_labels()
    for handle in figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False).legend_handles:
        handle.set(markersize=7, linewidth=2)  # type: ignore[union-attr]
    return figure


def pad_time(
    clusters: TableLike,
    digits: TableLike | None = None,
    *,
    sector: int | None = None,
    row: int | None = None,
    first_time: int | None = None,
    n_time_bins: int = 160,
    figure: "Figure | None" = None,
) -> "Figure":
    """One pad row's charges, and its clusters with their widths. By default it shows where most clusters are."""
    figure, axes = _panels(figure, (12, 4.6))
    clusters = Table(clusters, "clusters")
    for name, number in (("sector", sector), ("row", row)):
        clusters = clusters if number is None else clusters[clusters[name] == number]
    if len(clusters) == 0:
        raise _core.InputError("there is no cluster to draw")
    spans = clusters.time // n_time_bins if first_time is None else (clusters.time - first_time) // n_time_bins != 0
    places, counts = np.unique(np.column_stack([clusters.sector, clusters.row, spans]), axis=0, return_counts=True)
    sector, row, span = map(int, places[np.argmax(counts if first_time is None else counts * (places[:, 2] == 0))])
    start = span * n_time_bins if first_time is None else first_time

    def in_view(table: Table) -> Table:
        is_in_time = (table.time >= start) & (table.time < start + n_time_bins)
        return table[np.flatnonzero((table.sector == sector) & (table.row == row) & is_in_time)]

    clusters = in_view(clusters)
    n_pads = tpc.pads_in_row(row)
    if digits is not None:
        digits = in_view(Table(digits, "digits"))
        bins = [np.arange(start, start + n_time_bins + 1) - 0.5, np.arange(n_pads + 1) - 0.5]
        charges = np.histogram2d(digits.time, digits.pad, bins, weights=digits.adc)[0]
        scale = require("matplotlib.colors").LogNorm(1, max(charges.max(), 2))
        figure.colorbar(axes.pcolormesh(*bins, charges.T, norm=scale, cmap="Blues"), label="ADC counts", aspect=35)
    widths = {"xerr": clusters.sigma_time, "yerr": clusters.sigma_pad}
    axes.errorbar(
        clusters.time, clusters.pad, **widths, fmt=".", color=_RED, markersize=3, linewidth=1, label="clusters"
    )
    axes.set(xlabel="time bin", ylabel="pad", title=f"sector {sector}, row {row}")
    axes.set(xlim=(start - 0.5, start + n_time_bins - 0.5), ylim=(-0.5, n_pads - 0.5))
    axes.legend(loc="upper right")
    return figure


def pixel_hit_map(hits: TableLike, *, figure: "Figure | None" = None) -> "Figure":
    """The hits in xy and in rz, from the beam spot."""
    figure, (across, along) = _panels(figure, (12, 4.4), 2, width_ratios=(1, 1.7))
    hits = Table(hits, "hits")
    radius, length = (1.05 * np.abs(values[np.isfinite(values)]).max(initial=1) for values in (hits.r, hits.z))
    _density(across, hits.x, hits.y, [np.linspace(-radius, radius, 161)] * 2, "hits")
    _density(along, hits.z, hits.r, [np.linspace(-length, length, 241), np.linspace(0, radius, 121)], "hits")
    across.set(xlabel="x (cm)", ylabel="y (cm)", aspect="equal")
    along.set(xlabel="z (cm)", ylabel="r (cm)")
    return figure


def pixel_vertices(
    tracks: TableLike, vertices: TableLike, event: int = 0, *, figure: "Figure | None" = None
) -> "Figure":
    """One event's pixel tracks where they meet the beam line, coloured by their vertex."""
    figure, axes = _panels(figure, (12, 4.4))
    tracks, vertices = Table(tracks, "pixel_tracks"), Table(vertices, "vertices")
    tracks, z = tracks[np.flatnonzero(tracks.event == event)], vertices.z[vertices.event == event]
    colours = ["0.75" if vertex < 0 else f"C{vertex % 10}" for vertex in tracks.vertex]
    axes.vlines(z, -3, 3, colors="0.4", linewidths=0.4, zorder=0)
    axes.scatter(tracks.z0, np.arcsinh(tracks.tgl), c=colours, s=8, linewidths=0)
    axes.set(xlabel="z at the beam line (cm)", ylabel="pseudorapidity")
    return figure


def _in_their_own_right(v0s: Table) -> Table:
    """Without those that are kept only for cascades."""
    return v0s[np.flatnonzero(v0s.is_for_cascade == 0)] if "is_for_cascade" in v0s else v0s


def mass_peaks(v0s: TableLike, *, figure: "Figure | None" = None) -> "Figure":
    """The V0s' masses as K0S, and as Lambda or anti-Lambda, with the true masses marked.

    Those with `is_for_cascade` are left out: they were kept for lying near the Lambda's mass, and would fake a peak.
    """
    figure, panels = _panels(figure, (12, 3.8), 2)
    v0s = _in_their_own_right(Table(v0s, "v0s"))
    lambdas = np.concatenate([v0s.mass_lambda, v0s.mass_antilambda])
    species = [(v0s.mass_k0s, _K0S_GEV, 4, r"\pi^+\pi^-"), (lambdas, _LAMBDA_GEV, 1.5, r"\mathrm{p}\pi")]
    for axes, (masses, true_mass, bin_mev, daughters) in zip(panels, species, strict=True):
        axes.hist(masses, true_mass + np.arange(-24.5, 25) * bin_mev / 1000, color=_BLUE)
        axes.axvline(true_mass, color=_RED, linewidth=0.8, linestyle="--")
        axes.set(xlabel=f"mass as ${daughters}$ (GeV/$c^2$)", ylabel=f"V0s per {bin_mev} MeV/$c^2$")
        axes.locator_params("y", integer=True)
    panels[0].set_title(r"$\mathrm{K^0_S}$")
    panels[1].set_title(r"$\Lambda$ and $\bar\Lambda$")
    return figure


def armenteros(v0s: TableLike, *, figure: "Figure | None" = None) -> "Figure":
    """The Armenteros-Podolanski plot: K0S lie on the wide arc, Lambdas on the right and anti-Lambdas on the left."""
    figure, axes = _panels(figure, (6, 4.2))
    v0s = Table(v0s, "v0s")
    _spread(axes, v0s.armenteros_alpha, v0s.armenteros_qt, [np.linspace(-1, 1, 121), np.linspace(0, 0.26, 91)], "V0s")
    axes.set(xlabel=r"$\alpha = (p_L^+ - p_L^-) / (p_L^+ + p_L^-)$", ylabel="$q_T$ (GeV/$c$)")
    return figure


def dedx(tracks: TableLike, column: str = "dedx", *, figure: "Figure | None" = None) -> "Figure":
    """The tracks' ionisation, which is in that column, against their momentum."""
    figure, axes = _panels(figure, (6, 4.2))
    tracks = Table(tracks, "tracks")
    tracks = tracks[np.flatnonzero((tracks[column] > 0) & (tracks.q_pt != 0))]
    typical = float(np.median(tracks[column])) if len(tracks) > 0 else 1
    bins = [np.geomspace(0.03, 20, 151), np.geomspace(typical / 3, typical * 30, 121)]
    _spread(axes, np.hypot(1, tracks.tgl) / np.abs(tracks.q_pt), tracks[column], bins, "tracks")
    axes.set(xscale="log", yscale="log", xlabel="$p$ (GeV/$c$)", ylabel="d$E$/d$x$ (arbitrary units)")
    return figure


def efficiency(particles: TableLike, score: sim.TrackScore, *, figure: "Figure | None" = None) -> "Figure":
    """The share of findable particles that have a track, against their true pT. `sim.score_tracks` gives the score."""
    figure, axes = _panels(figure, (6, 4.2))
    particles = Table(particles, "particles")
    pt = np.hypot(particles.px, particles.py)
    has_track = np.isin(np.arange(len(particles)), score.particle)
    edges = np.geomspace(0.1, 5, 13)
    for label, is_primary, colour, shift in (("primaries", 1, _BLUE, 0.98), ("secondaries", 0, _ORANGE, 1.02)):
        is_counted = np.array(score.is_findable, bool) & (particles.is_primary == is_primary)
        total, found = (np.histogram(pt[chosen], edges)[0] for chosen in (is_counted, is_counted & has_track))
        centres = shift * np.sqrt(edges[1:] * edges[:-1])[total > 0]
        total, share = total[total > 0], found[total > 0] / total[total > 0]
        # Wilson's interval of one sigma, which has a width at 100% too.
        middle, half = (total * share + 0.5) / (total + 1), np.sqrt(total * share * (1 - share) + 0.25) / (total + 1)
        axes.vlines(centres, middle - half, middle + half, color=colour, linewidth=1)
        axes.plot(centres, share, "o", color=colour, markersize=4, label=f"{total.sum()} {label}")
    axes.set(xscale="log", xlim=edges[[0, -1]], ylim=(0, 1.03), xlabel="true $p_T$ (GeV/$c$)", ylabel="efficiency")
    axes.set_xticks([0.1, 0.2, 0.5, 1, 2, 5], ["0.1", "0.2", "0.5", "1", "2", "5"])
    axes.tick_params("x", which="minor", labelbottom=False)
    axes.grid(color=_GREY, linewidth=0.4)
    axes.legend(loc="lower right")
    return figure
