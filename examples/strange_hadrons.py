"""From simulated TPC pages to the K0S, Lambda and Xi peaks, and the K0S's spectrum in pT.

    python examples/strange_hadrons.py [FRAMES]

One sample stands for recorded data: its truth is used only in the last column, as the check. A second one, with other
seeds, gives the efficiency.
"""

import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import driftlane as dl

Values = NDArray[np.floating]

K0S = 310
MASS = {"K0S": 0.497611, "Lambda": 1.115683, "Xi": 1.32171}  # GeV
PT_EDGES = [0.3, 0.6, 0.9, 1.3, 2.0, 4.0]  # GeV/c
RAPIDITY_MAX = 0.8


@dataclass
class Sample:
    v0s: dl.Table
    cascades: dl.Table
    generated_pt: Values
    """Of every K0S within the rapidity range."""


def reconstruct(seeds: range) -> Sample:
    find_clusters, find_tracks, find_collisions = dl.tpc.ClusterFinder(), dl.tpc.Tracker(), dl.tpc.CollisionFinder()
    find_v0s, find_cascades = dl.V0Finder(), dl.CascadeFinder()
    all_v0s, all_cascades, generated = [], [], []
    for seed in seeds:
        # Strange hadrons are 30 times as common as in nature, so that a minute is enough.
        truth = dl.sim.simulate_tpc(seed=seed, collisions=24, time_bins=8000, multiplicity=3, strangeness=30)
        pages, conditions, particles = dl.tpc.encode(truth.digits), truth.conditions, truth.particles

        clusters = find_clusters(pages, conditions)
        tracks = find_tracks(clusters, conditions)
        collisions = find_collisions(tracks, conditions)
        matched = dl.sim.score_tracks(truth, clusters, tracks, tracks.clusters).particle
        tracks["label"] = np.array(matched).astype(np.uint64)
        v0s = find_v0s(tracks, collisions, conditions, particles)

        all_v0s.append(v0s[v0s.is_for_cascade == 0])
        all_cascades.append(find_cascades(v0s, tracks, collisions, conditions))
        kaons = particles[particles.pdg == K0S]
        pt = np.hypot(kaons.px, kaons.py)
        generated.append(pt[abs(np.arcsinh(kaons.pz / np.hypot(pt, MASS["K0S"]))) < RAPIDITY_MAX])
    return Sample(joined(all_v0s), joined(all_cascades), np.concatenate(generated))


def joined(tables: list[dl.Table]) -> dl.Table:
    return dl.Table({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})


@dataclass
class Peak:
    count: float
    mass: float
    width: float

    @property
    def mass_error(self) -> float:
        """Without the background's share."""
        return float(self.width / np.sqrt(self.count))


def fit_peak(masses: Values, centre: float, reach: float) -> Peak:
    """The most likely Gaussian on a straight background, by expectation and maximisation."""
    x = (masses[abs(masses - centre) < reach] - centre) / reach
    shares, mean, width = np.full(3, 1 / 3), 0.0, 0.3
    for _ in range(300):
        gaussian = np.exp(-0.5 * ((x - mean) / width) ** 2) / (width * np.sqrt(2 * np.pi))
        weights = shares[:, None] * [gaussian, (1 - x) / 2, (1 + x) / 2]
        weights /= weights.sum(axis=0)
        shares, mean = weights.mean(axis=1), float(np.average(x, weights=weights[0]))
        width = float(np.sqrt(np.average((x - mean) ** 2, weights=weights[0])))
    return Peak(shares[0] * len(x), centre + mean * reach, width * reach)


def fit_peaks(sample: Sample) -> dict[str, Peak]:
    v0s = sample.v0s[sample.v0s.armenteros_qt > 0.03]  # Conversions lie below.
    lambdas = np.where(v0s.armenteros_alpha > 0, v0s.mass_lambda, v0s.mass_antilambda)
    return {
        "K0S": fit_peak(choose_k0s(v0s).mass_k0s, MASS["K0S"], 0.06),
        "Lambda": fit_peak(lambdas, MASS["Lambda"], 0.025),
        "Xi": fit_peak(sample.cascades.mass_xi, MASS["Xi"], 0.04),
    }


def choose_k0s(v0s: dl.Table) -> dl.Table:
    """Armenteros's cut leaves out the Lambdas."""
    is_kaon = v0s.armenteros_qt > 0.2 * abs(v0s.armenteros_alpha)
    return v0s[np.flatnonzero(is_kaon & (abs(v0s.rapidity_k0s) < RAPIDITY_MAX))]


def count_k0s(v0s: dl.Table) -> tuple[Values, Values]:
    """In each bin of pT: those in the peak less those in side bands of the same width, and the variance of that."""
    half_width = 0.03  # GeV
    distance = abs(v0s.mass_k0s - MASS["K0S"]) / half_width
    peak, sides = (np.histogram(v0s.pt[distance // 1 == band], PT_EDGES)[0].astype(float) for band in (0, 1))
    return peak - sides, peak + sides


@dataclass
class Spectrum:
    efficiency: Values
    corrected: Values
    error: Values


def measure_spectrum(data: Sample, simulation: Sample) -> Spectrum:
    raw, raw_variance = count_k0s(choose_k0s(data.v0s))
    found, found_variance = count_k0s(choose_k0s(simulation.v0s[simulation.v0s.true_pdg == K0S]))
    efficiency = found / np.histogram(simulation.generated_pt, PT_EDGES)[0]
    relative_variance = raw_variance / raw**2 + (1 - efficiency) * found_variance / found**2
    return Spectrum(efficiency, raw / efficiency, raw / efficiency * np.sqrt(relative_variance))


def main(n_frames: int = 40) -> None:
    data, simulation = reconstruct(range(1, 2 * n_frames, 2)), reconstruct(range(2, 2 * n_frames + 1, 2))

    print("peak      count  mass, MeV        width   true")
    for name, peak in fit_peaks(data).items():
        fitted = f"{1000 * peak.mass:7.1f} +- {1000 * peak.mass_error:3.1f} {1000 * peak.width:6.1f}"
        print(f"{name:8} {peak.count:6.0f} {fitted} {1000 * MASS[name]:8.1f}")

    spectrum, truth = measure_spectrum(data, simulation), np.histogram(data.generated_pt, PT_EDGES)[0]
    print("\npT, GeV/c  efficiency  K0S            true")
    for i, true in enumerate(truth):
        measured = f"{spectrum.corrected[i]:6.0f} +- {spectrum.error[i]:4.0f}"
        print(f"{PT_EDGES[i]:3.1f} to {PT_EDGES[i + 1]:3.1f} {spectrum.efficiency[i]:9.3f} {measured} {true:6}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
