#pragma once

#include "pixel/track/model.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

struct Hit {
  Float phi, r, z;
  Float slope; ///< The |tgl| that its length tells; negative if it tells none.

  [[nodiscard]] Float depth_in(const Layer& layer) const { return layer.is_barrel ? r : z; }
  [[nodiscard]] Float along(const Layer& layer) const { return layer.is_barrel ? z : r; }
};

/// From -pi to pi, for an angle within a turn of that.
inline Float wrapped(Float angle) { return select(abs(angle) > pi, angle - with_sign_of(angle, 2 * pi), angle); }

/// Not yet wrapped round. It takes an azimuth up to a turn below -pi.
inline Int phi_cell(Float phi) {
  return truncate(fma(clamp(phi, -3 * pi, 3 * pi), Layer::n_phi / (2 * pi), 1.5F * Layer::n_phi));
}

inline Int along_cell(Float along, Float low, Float cells_per_cm) {
  return truncate(clamp((along - low) * cells_per_cm, 0.0F, float{Layer::n_along - 1}));
}
inline Int along_cell(const Layer& layer, Float along) { return along_cell(along, layer.low, layer.cells_per_cm); }

/// Within its layer.
template <class I> I cell_at(I phi, I along) { return field(phi, 0, Layer::phi_bits) << Layer::along_bits | along; }

/// Consecutive events of the input, of which each has hits.
struct Events {
  View<const int> first_row; ///< Of each, and then the end.
  int count;
  int begin, end; ///< Rows.
};

/// Their usable hits, by event, layer, azimuth and place along the layer. A *sheet* is one layer in one event.
class HitIndex {
public:
  HitIndex(Executor& executor, const Model& model, const HitViews& input, const Events& events);

  struct Views {
    View<const Record<Hit>> records;
    Columns<Hit> columns;
    View<const int> row; ///< In the input.
    View<const int> cell_begin;

    [[nodiscard]] Hit operator[](Int hit) const { return gather_record<Hit>(records, hit); }
    [[nodiscard]] int begin(int sheet) const { return cell_begin[std::int64_t{sheet} * Layer::n_cells]; }
    [[nodiscard]] Int size_of(Int sheet) const {
      return gather(cell_begin, (sheet + 1) * Layer::n_cells) - gather(cell_begin, sheet * Layer::n_cells);
    }
  };

  [[nodiscard]] int size() const { return row_.size(); }
  [[nodiscard]] int n_events() const { return n_events_; }
  [[nodiscard]] Views views() const {
    return {records_.view(),
            {View(reinterpret_cast<int*>(columns_.view().data())), size()},
            row_.view(),
            cell_begin_.view()};
  }

private:
  int n_events_;
  Buffer<int> row_, cell_begin_;
  Buffer<Record<Hit>> records_, columns_;
};

/// Whether the tracker can use these rows, whose modules are known to exist.
inline Mask is_usable(const Model& model, const HitViews& input, Lanes at) {
  constexpr float furthest = 1e4F, vaguest = 100; // cm, cm^2
  const Float variance_x = at.load(input.variance_x), variance_y = at.load(input.variance_y);
  const Float reach = abs(at.load(input.x)) + abs(at.load(input.y));
  return reach > 1e-3F && reach + abs(at.load(input.z)) < furthest && variance_x >= 0.0F && variance_y >= 0.0F &&
         variance_x + variance_y < vaguest && gather(model.layer_of_module, at.load(input.module)) >= 0;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
