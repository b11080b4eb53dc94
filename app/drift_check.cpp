#include "app/drift_check.hpp"

#include "app/report.hpp"

#include <fmt/format.h>

namespace driftlane::app {

void DriftCheck::Measurement::add(const tpc::DriftVelocity& velocity, float with) {
  const double error = velocity.error[0], its_weight = 1 / (error * error);
  weight += its_weight;
  measured += its_weight * velocity.cm_per_bin[0];
  used += its_weight * with;
  least_error = std::min(least_error, error);
}

bool DriftCheck::Measurement::is_clearly_off() const {
  constexpr double sigmas = 3;
  return weight > 0 && std::abs(used - measured) > tpc::drift_tolerance * measured + sigmas * least_error * weight;
}

std::string DriftCheck::Measurement::text() const {
  return fmt::format("a drift velocity of {:.4f} +- {:.4f} cm per time bin, from which {:.4g} is {:+.2f}% off",
                     measured / weight, least_error, used / weight, 100 * (used / measured - 1));
}

void DriftCheck::add(const Part& part) {
  const auto table = std::ranges::find(part.outputs, tpc::DriftVelocity::name, &io::AnyTable::name);
  const auto told = table != part.outputs.end() ? io::typed<tpc::DriftVelocity>(*table) : part.drift;
  if (told.size() == 0) return;
  Measurement own;
  for (Measurement* const sum : {&own, &all_}) sum->add(told, conditions_.of(part).drift_cm_per_bin);
  if (!first_off_ && own.is_clearly_off()) first_off_ = {part.place.number.value_or(0), own};
  if (all_.is_clearly_off() && !conditions_.states_drift()) {
    throw io::FileError(input_.name(),
                        fmt::format("its tracks tell {}. Nobody stated that one; give the true one, as in "
                                    "--set tpc.drift_cm_per_bin={:.4f}, or with --conditions",
                                    all_.text(), all_.measured / all_.weight));
  }
}

void DriftCheck::report() const {
  if (all_.weight == 0) return;
  fmt::print("the tracks tell {}\n", all_.text());
  if (all_.is_clearly_off()) {
    warn(fmt::format("{}: its tracks tell {}; z and all masses are then wrong", input_.name(), all_.text()));
  } else if (first_off_) {
    warn(fmt::format("{}: the tracks of frame {} tell {}; with --until collisions, the table {} has each frame's",
                     input_.name(), first_off_->first, first_off_->second.text(), tpc::DriftVelocity::name));
  }
}

} // namespace driftlane::app
