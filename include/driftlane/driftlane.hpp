#pragma once

// The whole public API.

#include <driftlane/cascade.hpp>
#include <driftlane/device.hpp>
#include <driftlane/error.hpp>
#include <driftlane/pixel/hits.hpp>
#include <driftlane/prongs.hpp>
#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/collisions.hpp>
#include <driftlane/tpc/detector.hpp>
#include <driftlane/tpc/geometry.hpp>
#include <driftlane/tpc/loopers.hpp>
#include <driftlane/tpc/o2.hpp>
#include <driftlane/tpc/pages.hpp>
#include <driftlane/tpc/points.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/v0.hpp>
