#include "fuzz/editor.hpp"
#include "fuzz/targets.hpp"
#include "fuzz/transcript.hpp"
#include "pixel/two_modules.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"
#include "sim/tracks.hpp"
#include "support/digits.hpp"

namespace driftlane::fuzz {
namespace {

using namespace test;

void run_digits(std::string_view input) {
  static const tpc::Digits valid = table_of(random_digits({{0, 0, 2, 0, 8, 25}, {35, 151, 1, 990, 16, 15}}, 1));
  tpc::Digits digits = valid;
  tpc::DigitLabels labels{{0, 1, 1, 50, 7, 400}, {1, 2, 3, 1, 1, 9}};
  tpc::ClusterSettings settings;
  tpc::EncoderSettings encoding;
  Editor{input}(digits, labels, settings, encoding);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    out.attempt([&] {
      const auto clusters = tpc::ClusterFinder(device, settings)(digits, {}, labels);
      out.add(clusters, clusters.labels);
      require(tpc::to_o2(clusters).clusters.size() == clusters.size(), "a cluster has no record");
    });
    const auto pages = tpc::encode(digits, encoding);
    const auto decoded = tpc::Decoder(device)({{pages}, 0});
    require(decoded.faults.size() == 0, "the encoder wrote a damaged page");
    out.add(decoded);
  });
}

/// A few tracks, one of them a looper.
struct SmallFrame {
  sim::TpcFrame truth =
      sim::simulate_tpc({.seed = 481, .collisions = 1, .time_bins = 600, .multiplicity = 1.5F, .noise = 0});
  tpc::Clusters clusters = tpc::ClusterFinder(Device::cpu())(truth.digits);
};

const SmallFrame& small_frame() {
  static const SmallFrame frame;
  return frame;
}

void run_clusters(std::string_view input) {
  enum Sequel : std::uint8_t { decays, loopers, splicing }; // Each of the last two costs as much as the tracker.
  constexpr std::array sequels{decays, loopers, decays, splicing, decays};
  tpc::Clusters clusters = small_frame().clusters;
  tpc::ClusterLabels labels{{0, 1, 1, 50}, {1, 2, 3, 1}};
  tpc::Conditions conditions{
      .field_map = {
          {80, 250, 80, 250}, {0, 0, 0, 0}, {-9, -9, 9, 9}, {0, 0, 0, 0}, {0, 0, 0, 0}, {.5F, .5F, .5F, .5F}}};
  const Column<float> zeros = std::vector<float>(8);
  conditions.distortion_map = {{1, 1, 1, 1, -1, -1, -1, -1},
                               {80, 250, 80, 250, 80, 250, 80, 250},
                               zeros,
                               {0, 0, 250, 250, 0, 0, 250, 250},
                               zeros,
                               zeros,
                               zeros};
  tpc::TrackerSettings settings;
  tpc::LooperSettings looping;
  tpc::CollisionSettings colliding;
  Editor edit(input);
  edit(clusters, labels, conditions, conditions.field_map, conditions.distortion_map, settings, looping, colliding);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    const Sequel sequel = sequels[edit.choice() % sequels.size()];
    if (sequel == splicing) {
      tpc::Splicer splice(device);
      for (const int orbits_to_next : {1, 0}) out.add(splice(clusters, conditions, orbits_to_next, labels));
      return;
    }
    const auto found = tpc::Tracker(device, settings)(clusters, conditions, labels);
    out.add(found, found.outer, found.clusters, found.cluster_classes);
    tpc::Tracks tracks = found;
    Collisions collisions = small_frame().truth.collisions;
    Editor{edit}(tracks, collisions);
    if (sequel == loopers) {
      out.add(tpc::LooperFollower(device, looping)(tracks, clusters, conditions));
      return;
    }
    out.attempt([&] { out.add(tpc::CollisionFinder(device, colliding)(tracks, conditions)); });
    const auto v0s = V0Finder(device, {.d_min_sigmas = 0, .cos_pa_min = -1, .miss_max = 0, .k0s_window = 0})(
        tracks, collisions, conditions);
    out.add(v0s, CascadeFinder(device, {.lambda_window = 1})(v0s, tracks, collisions, conditions));
  });
}

void run_points(std::string_view input) {
  static const auto valid = sim::simulate_points(
      {.seed = 2, .collisions = 2, .multiplicity = 2, .dead_regions = 2},
      {.detector = tpc::Detector{.rows = {{30, 32, 34, 36, 38, 40, 42, 44, 46, 48, 50, 52, 54, 56}},
                                 .material = {{3, 20}, {0.01F, 0.02F}},
                                 .drift_length_cm = 80}});
  tpc::Points points = valid.points;
  tpc::Conditions conditions = valid.conditions;
  tpc::Detector detector = conditions.detector.value_or(tpc::Detector{});
  tpc::TrackerSettings settings{.residuals = true};
  tpc::CollisionSettings colliding;
  Editor edit(input);
  edit(points, conditions, conditions.dead_pads, detector, detector.rows, detector.material, settings, colliding);
  conditions.detector = detector;
  on_both_back_ends([&](const Device& device, Transcript& out) {
    const auto found = tpc::Tracker(device, settings)(points, conditions);
    out.add(found, found.outer, found.clusters, found.residuals);
    tpc::Tracks tracks = found;
    Editor{edit}(tracks);
    const Collisions collisions = tpc::CollisionFinder(device, colliding)(tracks, conditions);
    out.add(collisions, V0Finder(device, {.cos_pa_min = -1})(tracks, collisions, conditions));
  });
}

void run_tracks(std::string_view input) {
  static const auto valid = sim::simulate_tracks({.collisions = 2, .multiplicity = 2, .strangeness = 30});
  Tracks tracks = valid.tracks;
  Collisions collisions = valid.collisions;
  Prongs prongs{{0, 1, 2, 3}, {4, 5, 6, 7}, {1, 2, 3, 4}};
  float bz_tesla = 0.5F;
  V0Settings pairing;
  CascadeSettings cascading{.lambda_window = 1};
  ProngSettings fitting;
  Editor edit(input);
  edit(tracks, collisions, prongs, bz_tesla, pairing, cascading, fitting);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    out.attempt([&] { out.add(ProngFitter(device, fitting)(tracks, prongs, bz_tesla)); });
    V0s v0s = V0Finder(device, pairing)(tracks, collisions);
    out.add(v0s);
    Editor{edit}(v0s);
    out.add(CascadeFinder(device, cascading)(v0s, tracks, collisions));
  });
}

void run_decays(std::string_view input) {
  static const auto valid = sim::simulate_tracks({.collisions = 2, .multiplicity = 2, .strangeness = 30});
  const std::size_t n = valid.tracks.size();
  Tracks tracks = valid.tracks;
  tracks.earliest_ns = std::vector(n, -900.0F);
  tracks.latest_ns = std::vector(n, 900.0F);
  tracks.drift_cm_per_ns = std::vector(n, 0.0026F);
  tracks.mc_particle = std::vector<std::int32_t>(n, 1);
  Collisions collisions = valid.collisions;
  collisions.time_ns = {1000, 1500};
  tpc::Conditions conditions{.bz_tesla = 0.5F};
  tpc::Detector detector{.material = {{3, 20}, {0.01F, 0.02F}, {1e-3F, 1e-3F}}};
  Ancestry particles{{310, 211}, {-1, 0}};
  V0Candidates pairs{{0, 0, 1}, {0, 1, 2}, {3, 4, 5}};
  CascadeCandidates triples{{0, 1}, {3, 4}, {6, 7}};
  Prongs prongs{{0, 1, 2, 3}, {4, 5, 6, 7}, {1, 2, 3, 4}, {}, {0, 0, 1, 1}};
  Targets targets{{1.0F}, {2.0F}};
  Ionisations ionisations{tracks.q_pt, tracks.tgl, std::vector(n, 50.0F)};
  DecaySettings fitting{.mother_mass = 1, .from_collision = true};
  TransportSettings moving;
  DedxSettings curve{40, 1, 1, 0.06F};
  Editor{input}(tracks, collisions, conditions, detector, detector.material, particles, pairs, triples, prongs, targets,
                ionisations, fitting, moving, curve);
  conditions.detector = detector;
  on_both_back_ends([&](const Device& device, Transcript& out) {
    out.attempt([&] { out.add(DedxFitter(device, curve)(ionisations)); });
    out.attempt([&] {
      Transporter move(device, moving);
      out.add(move.momenta(tracks), move(tracks, targets, conditions), move.to_radius(tracks, targets.y, conditions));
    });
    out.attempt([&] {
      DecayFitter fit(device, fitting);
      out.add(fit(tracks, prongs, collisions, conditions, fit(tracks, prongs, collisions)));
    });
    V0Finder find(device, {.dca_max = 100, .cos_pa_min = -1});
    const V0s v0s = find(tracks, collisions, conditions, particles);
    out.add(v0s, find(tracks, collisions, conditions, particles, pairs));
    CascadeFinder cascade(device, {.lambda_window = 1});
    out.add(cascade(v0s, tracks, collisions, conditions, particles),
            cascade(v0s, tracks, collisions, conditions, particles, triples));
  });
}

void run_digis(std::string_view input) {
  pixel::Conditions c = with_error_tables(two_modules());
  pixel::Digis digis{{0, 0, 0, 0, 1, 1},     {0, 0, 1, 1, 0, 0},           {79, 80, 0, 159, 5, 5},
                     {51, 52, 0, 415, 6, 6}, {90, 200, 255, 99, 150, 150}, {0, 0, 0, 1, 0, -1}};
  pixel::HitSettings settings;
  pixel::Gains& gains = c.gains;
  Editor{input}(digis, digis.n_events, settings, c.feds[0], c.cabling, c.cabling.highest_slot, gains, gains.codes,
                gains.gain_min, gains.pedestal_min, gains.rows_per_block, gains.electrons_per_vcal, c.uniform_gain,
                c.topology, c.topology.layers, c.topology.errors, c.modules, c.error_bins, c.charge_bins, c.ladders,
                c.endcaps, c.endcap_thickness, c.pitch_x, c.pitch_y, c.beam_spot.x);
  const auto is_slow = [](std::size_t event) { return event > 300 && event <= pixel::max_events; }; // And nothing new.
  if (is_slow(digis.n_events) || std::ranges::any_of(digis.event, is_slow)) return;
  const Words words = framed({pixel_word(0, 79, 51, 90), pixel_word(0, 80, 52, 200), pixel_word(1, 159, 415, 250)});
  const std::vector<pixel::RawEvent> events{{{c.feds[0], std::as_bytes(std::span(words))}}};
  on_both_back_ends([&](const Device& device, Transcript& out) {
    pixel::HitFinder find(device, settings);
    out.attempt([&] { out.add(find(events, c)); });
    out.attempt([&] { out.add(find.build_hits(digis, c)); });
    out.attempt([&] { out.add(find.build_hits(find.cluster(find.calibrate(digis, c), c), c)); });
    pixel::Conditions derived = c;
    pixel::derive_average_geometry(derived);
  });
}

void run_pixel_hits(std::string_view input) {
  static const auto batch = sim::simulate_pixels({.seed = 3, .events = 2, .pile_up = 1, .multiplicity = 3});
  static const pixel::Hits valid = pixel::HitFinder(Device::cpu())(batch.views(), batch.conditions);
  pixel::Hits hits = valid;
  pixel::Conditions c = batch.conditions;
  c.dead_modules = {{3, 700}};
  pixel::TrackerSettings settings;
  pixel::VertexSettings vertexing;
  Editor edit(input);
  edit(hits, settings, vertexing, c.bz_tesla, c.material, c.dead_modules, c.modules, c.topology.layers, c.beam_spot.x);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    const auto found = pixel::Tracker(device, settings)(hits, c);
    out.add(found, found.hits);
    pixel::Tracks tracks = found;
    Editor{edit}(tracks);
    const auto vertices = pixel::VertexFinder(device, vertexing)(tracks);
    out.add(vertices, vertices.tracks);
  });
}

void run_compression(std::string_view input) {
  const tpc::Clusters& valid = small_frame().clusters;
  static const tpc::TrackClusters valid_links = tpc::Tracker(Device::cpu())(valid, {.bz_tesla = 0.5F}).clusters;
  tpc::Clusters clusters = valid;
  tpc::TrackClusters links = valid_links;
  tpc::CompressorSettings settings;
  Editor{input}(clusters, links, settings);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    const auto compressed = tpc::Compressor(device, settings)(clusters, links);
    const auto back = tpc::Decompressor(device)(compressed);
    require(back.size() + compressed.n_dropped == clusters.size(), "compression has lost clusters");
    out.add(compressed, back);
  });
}

} // namespace

std::vector<Target> stage_targets() {
  constexpr std::size_t most = 6 * sizeof(Edit); // With more, nearly every input would be refused.
  return {{"digits", run_digits, edit_seeds, most},         {"clusters", run_clusters, edit_seeds, most},
          {"points", run_points, edit_seeds, most},         {"tracks", run_tracks, edit_seeds, most},
          {"decays", run_decays, edit_seeds, most},         {"digis", run_digis, edit_seeds, most},
          {"pixel_hits", run_pixel_hits, edit_seeds, most}, {"compression", run_compression, edit_seeds, most}};
}

} // namespace driftlane::fuzz
