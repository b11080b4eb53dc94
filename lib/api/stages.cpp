// The public stages check their arguments, then hand over to the device's engine.

#include "core/engines.hpp"

namespace driftlane {
namespace {

template <Settings T> detail::EnginePointer make_engine(const Device& device, const T& settings) {
  check_settings(settings);
  return detail::DeviceAccess::factory(device).make(settings);
}

template <class Kind> Kind& as(const detail::EnginePointer& engine) {
  if (!engine) throw Error("this stage was moved from; call the one that it was moved to");
  return static_cast<Kind&>(*engine);
}

template <class T>
void check_has(const Collisions& collisions, const Column<T>& column, std::string_view name, std::string_view use) {
  check_shape(collisions);
  if (column.size() != collisions.size()) {
    throw InputError("collisions/" + std::string(name) + " is missing; " + std::string(use) + " need it");
  }
}

void check_input(const Tracks& tracks, const Collisions& collisions) {
  check_shape(tracks);
  check_has(collisions, collisions.bz_tesla, "bz_tesla", "tracks that belong to a collision");
}

void check_input(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions) {
  check_settings(conditions);
  check_shape(tracks);
  if (tracks.event.empty() && (tracks.size() > 0 || collisions.event.empty())) {
    check_has(collisions, collisions.time, "time", "TPC tracks");
  } else {
    check_has(collisions, collisions.event, "event", "tracks of triggered events");
  }
}

} // namespace

tpc::Decoder::Decoder(const Device& device) : engine_(detail::DeviceAccess::factory(device).make_decoder()) {}

tpc::DecodedDigits tpc::Decoder::operator()(const Pages& pages) {
  return as<detail::DecoderEngine>(engine_).run(pages);
}

tpc::ClusterFinder::ClusterFinder(const Device& device, const ClusterSettings& settings)
    : engine_(make_engine(device, settings)) {}

tpc::FoundClusters tpc::ClusterFinder::operator()(const Pages& pages, const Conditions& conditions) {
  check_settings(conditions);
  return as<detail::ClusterEngine>(engine_).run(pages, conditions);
}

tpc::FoundClusters tpc::ClusterFinder::operator()(const Digits& digits, const Conditions& conditions) {
  return (*this)(digits, conditions, {});
}

tpc::FoundClusters tpc::ClusterFinder::operator()(const Digits& digits, const Conditions& conditions,
                                                  const DigitLabels& labels) {
  check_settings(conditions);
  check_shape(digits);
  check_shape(labels);
  return as<detail::ClusterEngine>(engine_).run(digits, conditions, labels);
}

tpc::Tracker::Tracker(const Device& device, const TrackerSettings& settings) : engine_(make_engine(device, settings)) {}

tpc::FoundTracks tpc::Tracker::operator()(const Clusters& clusters, const Conditions& conditions) {
  check_settings(conditions);
  check_shape(clusters);
  return as<detail::TrackEngine>(engine_).run(clusters, conditions, nullptr);
}

tpc::FoundTracks tpc::Tracker::operator()(const Clusters& clusters, const Conditions& conditions,
                                          const ClusterLabels& labels) {
  check_settings(conditions);
  check_shape(clusters);
  check_shape(labels);
  return as<detail::TrackEngine>(engine_).run(clusters, conditions, &labels);
}

tpc::FoundTracks tpc::Tracker::from_points(const Points& points, const Conditions& conditions) {
  check_settings(conditions);
  check_shape(points);
  if (!conditions.detector) throw InputError("points need their detector, and the conditions state none");
  if (points.sigma_y.empty() != points.sigma_z.empty())
    throw InputError("points need both sigma_y and sigma_z, or neither");
  return as<detail::TrackEngine>(engine_).run(points, conditions);
}

tpc::LooperFollower::LooperFollower(const Device& device, const LooperSettings& settings)
    : engine_(make_engine(device, settings)) {}

tpc::FoundAttachments tpc::LooperFollower::operator()(const Tracks& tracks, const Clusters& clusters,
                                                      const Conditions& conditions) {
  check_settings(conditions);
  check_shape(tracks);
  check_shape(clusters);
  if (!tracks.event.empty())
    throw InputError("tracks of triggered events cannot be followed through a time frame's clusters");
  return as<detail::LooperEngine>(engine_).run(tracks, clusters, conditions);
}

tpc::CollisionFinder::CollisionFinder(const Device& device, const CollisionSettings& settings)
    : engine_(make_engine(device, settings)) {}

Collisions tpc::CollisionFinder::operator()(const Tracks& tracks, const Conditions& conditions) {
  check_settings(conditions);
  check_shape(tracks);
  return as<detail::CollisionEngine>(engine_).run(tracks, conditions);
}

V0Finder::V0Finder(const Device& device, const V0Settings& settings) : engine_(make_engine(device, settings)) {
  if (settings.collinear && (settings.method == V0Method::aliroot || settings.method == V0Method::aliroot_legacy))
    throw SettingError("v0.collinear needs v0.method to be dcafitter or dcafitter_weighted");
}

FoundV0s V0Finder::operator()(const Tracks& tracks, const Collisions& collisions) {
  check_input(tracks, collisions);
  return as<detail::V0Engine>(engine_).run(tracks, collisions);
}

FoundV0s V0Finder::operator()(const tpc::Tracks& tracks, const Collisions& collisions,
                              const tpc::Conditions& conditions) {
  check_input(tracks, collisions, conditions);
  return as<detail::V0Engine>(engine_).run(tracks, collisions, conditions);
}

CascadeFinder::CascadeFinder(const Device& device, const CascadeSettings& settings)
    : engine_(make_engine(device, settings)) {}

FoundCascades CascadeFinder::operator()(const V0s& v0s, const Tracks& tracks, const Collisions& collisions) {
  check_shape(v0s);
  check_input(tracks, collisions);
  return as<detail::CascadeEngine>(engine_).run(v0s, tracks, collisions);
}

FoundCascades CascadeFinder::operator()(const V0s& v0s, const tpc::Tracks& tracks, const Collisions& collisions,
                                        const tpc::Conditions& conditions) {
  check_shape(v0s);
  check_input(tracks, collisions, conditions);
  return as<detail::CascadeEngine>(engine_).run(v0s, tracks, collisions, conditions);
}

ProngFitter::ProngFitter(const Device& device, const ProngSettings& settings)
    : engine_(make_engine(device, settings)) {}

ProngVertices ProngFitter::operator()(const TrackParameters& tracks, const Prongs& prongs, float bz_tesla) {
  return (*this)(tracks, prongs, Column<float>{bz_tesla});
}

ProngVertices ProngFitter::operator()(const TrackParameters& tracks, const Prongs& prongs,
                                      const Column<float>& bz_tesla) {
  check_shape(tracks);
  check_shape(prongs);
  if (prongs.third.empty() && !prongs.fourth.empty()) throw InputError("prongs/fourth is given, but not prongs/third");
  if (bz_tesla.size() != 1 && bz_tesla.size() != prongs.size()) {
    throw InputError("there are " + std::to_string(bz_tesla.size()) + " fields for " + std::to_string(prongs.size()) +
                     " rows of prongs; give one for all, or one for each");
  }
  return as<detail::ProngEngine>(engine_).run(tracks, prongs, bz_tesla);
}

pixel::HitFinder::HitFinder(const Device& device, const HitSettings& settings)
    : engine_(make_engine(device, settings)) {}

pixel::FoundHits pixel::HitFinder::operator()(std::span<const RawEvent> events, const Conditions& conditions) {
  check_conditions(conditions);
  return as<detail::HitEngine>(engine_).run(events, conditions);
}

pixel::FoundDigis pixel::HitFinder::unpack(std::span<const RawEvent> events, const Conditions& conditions) {
  check_conditions(conditions);
  return as<detail::HitEngine>(engine_).unpack(events, conditions);
}

pixel::FoundDigis pixel::HitFinder::calibrate(const Digis& digis, const Conditions& conditions) {
  check_conditions(conditions);
  check_shape(digis);
  return as<detail::HitEngine>(engine_).calibrate(digis, conditions);
}

pixel::FoundDigis pixel::HitFinder::cluster(const Digis& digis, const Conditions& conditions) {
  check_conditions(conditions);
  check_shape(digis);
  return as<detail::HitEngine>(engine_).cluster(digis, conditions);
}

pixel::FoundHits pixel::HitFinder::build_hits(const Digis& digis, const Conditions& conditions) {
  check_conditions(conditions);
  check_shape(digis);
  if (digis.cluster.size() != digis.size()) throw InputError("digis/cluster is missing; hits need it");
  return as<detail::HitEngine>(engine_).build_hits(digis, conditions);
}

} // namespace driftlane
