#pragma once

// A hit's variances and its status.

#include "pixel/hit_position.hpp"
#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// A module along one axis.
struct SensorErrors {
  Float several, one, one_big; ///< By the pixels spanned, where they depend on nothing else.
  Float alignment;             ///< A variance.
};

class HitErrors {
public:
  /// Throws `InputError` if the conditions have no errors for these rules.
  HitErrors(Executor& executor, const pixel::Conditions& conditions, pixel::Rules rules)
      : source_(source_for(conditions, rules)), is_cmssw_(rules == pixel::Rules::cmssw),
        sigma_x_(executor.condition(conditions.modules.sigma_x)),
        sigma_y_(executor.condition(conditions.modules.sigma_y)), sx2_(executor.condition(conditions.modules.sx2)),
        sy1_(executor.condition(conditions.modules.sy1)), sy2_(executor.condition(conditions.modules.sy2)),
        ape_xx_(executor, conditions.modules.ape_xx, 0), ape_yy_(executor, conditions.modules.ape_yy, 0),
        bins_{executor.condition(conditions.error_bins.sigma_x), executor.condition(conditions.error_bins.sigma_x1),
              executor.condition(conditions.error_bins.sigma_y), executor.condition(conditions.charge_bins.x_fact),
              executor.condition(conditions.charge_bins.y_fact), executor.condition(conditions.charge_bins.min_charge)},
        sizes_{executor.condition(conditions.topology.errors.barrel_x),
               executor.condition(conditions.topology.errors.barrel_y),
               executor.condition(conditions.topology.errors.endcap_x),
               executor.condition(conditions.topology.errors.endcap_y),
               static_cast<int>(conditions.topology.errors.size())} {}

  [[nodiscard]] std::array<SensorErrors, 2> of_module(Lanes at) const {
    SensorErrors x{0.0F, 0.0F, 0.0F, is_cmssw_ ? ape_xx_.load(at) : 0.0F},
        y{0.0F, 0.0F, 0.0F, is_cmssw_ ? ape_yy_.load(at) : 0.0F};
    if (source_ == Source::constants) {
      const auto in_x = gather(sigma_x_, at.safe_index()), in_y = gather(sigma_y_, at.safe_index());
      x = {in_x[0], in_x[1], in_x[2], 0.0F};
      y = {in_y[0], in_y[1], in_y[2], 0.0F};
    } else if (source_ == Source::bins) {
      x.one_big = microns(at.load(sx2_));
      y.one = microns(at.load(sy1_));
      y.one_big = microns(at.load(sy2_));
    }
    return {x, y};
  }

  struct Verdict {
    Float variance_x, variance_y;
    Int status;
  };

  [[nodiscard]] Verdict of_hit(Int module, Mask is_barrel, std::array<SensorErrors, 2> errors, const Coordinate& x,
                               const Coordinate& y, Int charge) const {
    auto& [in_x, in_y] = errors;
    Int status = 0;
    if (source_ == Source::bins) {
      const auto limits = gather_row<4>(bins_.min_charge + 1, module * pixel::ChargeBins::per_module);
      Int bin = 4;
      unroll<4>([&](auto i) { bin = select(charge < limits[3 - i], 3 - i, bin); });
      const Int factors = module * pixel::ChargeBins::per_module + bin, first = module * pixel::ErrorBins::per_module;
      constexpr int last = pixel::ErrorBins::per_module - 1, shortest = 9; // The latter is in eighths.
      const Int by_position =
          first + clamp(to_int(16.0F * (x.position + x.half_width) / (2.0F * x.half_width)), 0, last);
      const Float by_size = microns(gather(bins_.sigma_y, first + clamp(y.size - shortest, 0, last)));
      in_x.several = gather(bins_.x_fact, factors) * microns(gather(bins_.sigma_x, by_position));
      in_x.one = microns(gather(bins_.sigma_x1, by_position));
      in_y.several = gather(bins_.y_fact, factors) * select(y.size < shortest, in_y.one, by_size);
      status = flags_of(x) | flags_of(y) << 2 | (4 - bin) << 4;
    } else if (source_ == Source::sizes) {
      const auto look_up = [&](View<const float> barrel, View<const float> endcap, const Coordinate& axis) {
        const Int row = min(axis.n_spanned, sizes_.n) - 1;
        return select(is_barrel, gather(barrel, row), gather(endcap, row));
      };
      in_x.several = in_x.one = in_x.one_big = look_up(sizes_.barrel_x, sizes_.endcap_x, x);
      in_y.several = in_y.one = in_y.one_big = look_up(sizes_.barrel_y, sizes_.endcap_y, y);
    }
    return {variance_of(x, in_x, 0.0050F), variance_of(y, in_y, 0.0085F), status};
  }

private:
  enum class Source : std::uint8_t { constants, bins, sizes };

  static Source source_for(const pixel::Conditions& conditions, pixel::Rules rules) {
    const bool is_cmssw = rules == pixel::Rules::cmssw;
    if (is_cmssw && conditions.error_bins.size() > 0) return Source::bins;
    if (!is_cmssw && !conditions.modules.sigma_x.empty()) return Source::constants;
    if (conditions.topology.errors.size() > 0) return Source::sizes;
    throw InputError(is_cmssw
                         ? "the cmssw rules need the conditions error_bins and charge_bins, or errors_by_size"
                         : "the standalone rules need the conditions modules/sigma_x and sigma_y, or errors_by_size");
  }

  static Float microns(Int value) { return to_float(value) * 1e-4F; }

  static Int flags_of(const Coordinate& axis) {
    return ones_where(axis.is_one_big || axis.is_at_edge) | ones_where(axis.n_spanned == 1) << 1;
  }

  static Float variance_of(const Coordinate& axis, const SensorErrors& errors, float at_edge) {
    const Float inside =
        select(axis.n_spanned > 1, errors.several, select(axis.is_one_big, errors.one_big, errors.one));
    return square(select(axis.is_at_edge, at_edge, inside)) + errors.alignment;
  }

  Source source_;
  bool is_cmssw_;
  View<const pixel::Vector3> sigma_x_, sigma_y_;
  View<const std::uint8_t> sx2_, sy1_, sy2_;
  OptionalInput<float> ape_xx_, ape_yy_;
  struct {
    View<const std::uint8_t> sigma_x, sigma_x1, sigma_y;
    View<const float> x_fact, y_fact;
    View<const std::int32_t> min_charge;
  } bins_;
  struct {
    View<const float> barrel_x, barrel_y, endcap_x, endcap_y;
    int n;
  } sizes_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
