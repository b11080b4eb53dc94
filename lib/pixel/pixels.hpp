#pragma once

// Digis as the steps hand them on.

#include "core/primitives.hpp"

#include <driftlane/pixel/hits.hpp>

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// A *place* is one module in one event. Places sort by event, then by module.
class Places {
public:
  Places(std::size_t n_events, std::size_t n_modules)
      : n_modules_(static_cast<int>(n_modules)), module_bits_(bits_below(n_modules_ + 1)),
        none_(static_cast<int>(n_events << module_bits_)) {
    if (n_events <= pixel::max_events) return;
    throw InputError("a call takes at most " + std::to_string(pixel::max_events) +
                     " pixel events, numbered from 0; pass them in parts");
  }

  [[nodiscard]] int n_events() const { return none_ >> module_bits_; }
  [[nodiscard]] int n_modules() const { return n_modules_; }
  /// That of a row which is no pixel; it follows all others.
  [[nodiscard]] int none() const { return none_; }

  template <class Event, class Module> [[nodiscard]] auto of(Event event, Module module) const {
    return (event << module_bits_) + module;
  }
  template <class I> [[nodiscard]] I event(I place) const { return place >> module_bits_; }
  template <class I> [[nodiscard]] I module(I place) const { return field(place, 0, module_bits_); }

private:
  int n_modules_, module_bits_, none_;
};

/// A pixel within its module.
struct Spot {
  Int bits;

  static Spot of(Int row, Int column) { return {row << 16 | column}; }
  [[nodiscard]] Int row() const { return field(bits, 16, 16); }
  [[nodiscard]] Int column() const { return field(bits, 0, 16); }
};

struct Pixels {
  Places places;
  Buffer<int> place, spot, charge;

  Pixels(Executor& executor, int n, const Places& all)
      : places(all), place(executor.allocate<int>(n)), spot(executor.allocate<int>(n)),
        charge(executor.allocate<int>(n)) {}

  struct Views {
    Places places;
    View<int> place, spot, charge;
  };

  [[nodiscard]] int size() const { return place.size(); }
  [[nodiscard]] Views views() const { return {places, place.view(), spot.view(), charge.view()}; }
};

/// A column that may be left empty, and then has one value throughout.
template <class T> class OptionalInput {
public:
  /// Of a column of the conditions.
  OptionalInput(Executor& executor, const Column<T>& column, std::type_identity_t<T> otherwise)
      : OptionalInput(executor.condition(column), !column.empty(), otherwise) {}
  OptionalInput(View<const T> values, bool is_given, std::type_identity_t<T> otherwise)
      : values_(values), is_given_(is_given), otherwise_(otherwise) {}

  [[nodiscard]] LanesOf<T> load(Lanes at) const { return is_given_ ? at.load(values_) : all(); }
  [[nodiscard]] LanesOf<T> gather(Int row) const {
    return is_given_ ? DRIFTLANE_BACK_END::gather(values_, row) : all();
  }

private:
  [[nodiscard]] LanesOf<T> all() const { return static_cast<OneLane::Of<T>>(otherwise_); }

  View<const T> values_;
  bool is_given_;
  T otherwise_;
};

/// Rows outside the detector get no place, and are listed in `damage`. So do those without a cluster, unlisted, if it
/// `needs_clusters`.
Pixels read_digis(Executor& executor, const pixel::Digis& digis, const pixel::Conditions& conditions,
                  pixel::Damage& damage, bool needs_clusters = false);

/// Fills all but the columns `event` and `cluster`.
void write_digis(Executor& executor, const Pixels& pixels, pixel::Digis& digis);

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
