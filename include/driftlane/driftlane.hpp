#pragma once

// The whole public API.

#include <driftlane/stages.hpp>
#include <driftlane/tpc/o2.hpp>
#include <driftlane/tpc/solenoid.hpp>
