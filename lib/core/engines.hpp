#pragma once

// The boundary between the public stages and a back end.

#include "core/context.hpp"

#include <driftlane/driftlane.hpp>

#include <memory>
#include <span>

namespace driftlane::detail {

class DecoderEngine : public Engine {
public:
  virtual tpc::DecodedDigits run(const tpc::Pages& pages) = 0;
};

class ClusterEngine : public Engine {
public:
  virtual tpc::FoundClusters run(const tpc::Pages& pages, const tpc::Conditions& conditions) = 0;
  virtual tpc::FoundClusters run(const tpc::Digits& digits, const tpc::Conditions& conditions,
                                 const tpc::DigitLabels& labels) = 0;
};

class TrackEngine : public Engine {
public:
  virtual tpc::FoundTracks run(const tpc::Clusters& clusters, const tpc::Conditions& conditions,
                               const tpc::ClusterLabels* labels) = 0;
  virtual tpc::FoundTracks run(const tpc::Points& points, const tpc::Conditions& conditions) = 0;
};

class LooperEngine : public Engine {
public:
  virtual tpc::FoundAttachments run(const tpc::Tracks& tracks, const tpc::Clusters& clusters,
                                    const tpc::Conditions& conditions) = 0;
};

class CollisionEngine : public Engine {
public:
  virtual Collisions run(const tpc::Tracks& tracks, const tpc::Conditions& conditions) = 0;
};

class V0Engine : public Engine {
public:
  virtual FoundV0s run(const Tracks& tracks, const Collisions& collisions) = 0;
  virtual FoundV0s run(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions) = 0;
};

class CascadeEngine : public Engine {
public:
  virtual FoundCascades run(const V0s& v0s, const Tracks& tracks, const Collisions& collisions) = 0;
  virtual FoundCascades run(const V0s& v0s, const tpc::Tracks& tracks, const Collisions& collisions,
                            const tpc::Conditions& conditions) = 0;
};

class ProngEngine : public Engine {
public:
  /// There is one field for all candidates, or one for each.
  virtual ProngVertices run(const TrackParameters& tracks, const Prongs& prongs, const Column<float>& bz_tesla) = 0;
};

class HitEngine : public Engine {
public:
  virtual pixel::FoundHits run(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) = 0;
  virtual pixel::FoundDigis unpack(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) = 0;
  virtual pixel::FoundDigis calibrate(const pixel::Digis& digis, const pixel::Conditions& conditions) = 0;
  virtual pixel::FoundDigis cluster(const pixel::Digis& digis, const pixel::Conditions& conditions) = 0;
  virtual pixel::FoundHits build_hits(const pixel::Digis& digis, const pixel::Conditions& conditions) = 0;
};

/// Makes the stages of one device. The public stages have checked settings, conditions and the shape of tables.
class StageFactory {
public:
  virtual ~StageFactory() = default;

  /// Of all the stages that it has made.
  [[nodiscard]] virtual const lib::Traffic& traffic() const = 0;
  [[nodiscard]] virtual lib::LaneCounts& lane_counts() const = 0;

  [[nodiscard]] virtual std::unique_ptr<DecoderEngine> make_decoder() const = 0;
  [[nodiscard]] virtual std::unique_ptr<ClusterEngine> make(const tpc::ClusterSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<TrackEngine> make(const tpc::TrackerSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<LooperEngine> make(const tpc::LooperSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<CollisionEngine> make(const tpc::CollisionSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<V0Engine> make(const V0Settings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<CascadeEngine> make(const CascadeSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<ProngEngine> make(const ProngSettings& settings) const = 0;
  [[nodiscard]] virtual std::unique_ptr<HitEngine> make(const pixel::HitSettings& settings) const = 0;
};

/// A back end's one visible symbol, `driftlane_NAME`, is of this type. It gives a new factory for the
/// back end's device, or null if it has none of that number.
using EntryPoint = StageFactory*(const lib::DeviceContext& device);

struct DeviceAccess {
  static const StageFactory& factory(const Device& device) { return *device.factory_; }
};

} // namespace driftlane::detail
