#pragma once

#include <driftlane/cascade.hpp>
#include <driftlane/decays.hpp>
#include <driftlane/dedx.hpp>
#include <driftlane/pixel/hits.hpp>
#include <driftlane/pixel/tracks.hpp>
#include <driftlane/prongs.hpp>
#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/collisions.hpp>
#include <driftlane/tpc/compression.hpp>
#include <driftlane/tpc/loopers.hpp>
#include <driftlane/tpc/pages.hpp>
#include <driftlane/tpc/splicer.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/transport.hpp>
#include <driftlane/v0.hpp>

namespace driftlane {

/// Every stage. The back ends, the tool, the files and Python know them from here.
using Stages = std::tuple<tpc::Decoder,         // pages to digits
                          tpc::ClusterFinder,   // pages or digits to clusters
                          tpc::Splicer,         // frames of clusters to frames that cut no collision
                          tpc::Tracker,         // clusters or points to tracks
                          tpc::LooperFollower,  // tracks to their clusters
                          tpc::CollisionFinder, // tracks to collisions
                          tpc::Compressor,      // clusters to bytes
                          tpc::Decompressor,    // and back
                          V0Finder,             // tracks to V0s
                          CascadeFinder,        // V0s to cascades
                          ProngFitter,          // lists of tracks to vertices
                          DecayFitter,          // lists of tracks to their mothers
                          Transporter,          // tracks to other places
                          DedxFitter,           // tracks to their species
                          pixel::HitFinder,     // FED words or digis to hits
                          pixel::Tracker,       // hits to pixel tracks
                          pixel::VertexFinder   // pixel tracks to primary vertices
                          >;

/// Calls `visit(std::type_identity<Stage>{})` for each.
template <class Visitor> void for_each_stage(Visitor visit) {
  [&]<class... S>(std::type_identity<std::tuple<S...>>) {
    (visit(std::type_identity<S>{}), ...);
  }(std::type_identity<Stages>{});
}

/// Calls `visit(info)` for each call that a stage declares.
template <class S, class Visitor> void for_each_call(Visitor visit) {
  std::apply([&](const auto&... info) { (visit(info), ...); }, S::calls());
}

} // namespace driftlane
