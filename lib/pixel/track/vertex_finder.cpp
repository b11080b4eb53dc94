// The tracks' z0 are a mixture: a Student's distribution about each vertex, and a flat floor. Each peak of their
// density starts a vertex. Expectation maximisation moves those, and removes the ones that explain too little.

#include "core/engine.hpp"
#include "core/jobs.hpp"
#include "pixel/track/event_rows.hpp"
#include "pixel/track/model.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

/// A track on the beam line.
struct Mark {
  Float z, weight; ///< The latter is 1 over its error.
  Float floor;     ///< The density of tracks like it that belong to no vertex, per cm.
  Int event;       ///< Counting those that have tracks.
};

struct Vertex {
  Float z, size; ///< The tracks that it is expected to have.
  Int event;
  Int anchor; ///< A mark at which it started.
  Float variance, gain;

  static constexpr float tail = 7;
  /// On the variance: such tails tell less than a Gaussian would.
  static constexpr float widening = (tail + 3) / (tail + 1);
  static constexpr float reach = 0.3F; ///< cm

  [[nodiscard]] Float chi2_of(const Mark& mark) const { return square((mark.z - z) * mark.weight); }
  [[nodiscard]] Mask reaches(const Mark& mark) const { return mark.event == event && abs(mark.z - z) < reach; }
  /// Per cm.
  [[nodiscard]] Float density_at(const Mark& mark) const {
    return select(reaches(mark), 0.385F * size * mark.weight / square(square(fma(chi2_of(mark), 1 / tail, 1.0F))),
                  0.0F);
  }
};

/// The usable tracks, by event and z.
struct Marks {
  Buffer<int> row;
  Buffer<Record<Mark>> records;

  struct Views {
    View<const Record<Mark>> records;
    int size;

    [[nodiscard]] Mark operator[](Int number) const { return gather_record<Mark>(records, number); }

    /// Calls `goes_on(number, mark, mask)` from a mark on, upwards and then downwards, until it gives false.
    template <class Body> void walk(Int start, Mask mask, const Body& goes_on) const {
      for (const int step : {1, -1}) {
        Mask is_on = mask;
        for (Int number = start + min(step, 0); any(is_on); number = number + step) {
          is_on = is_on && is_below(number, size);
          const Int safe = select(is_on, number, 0);
          is_on = is_on && goes_on(safe, (*this)[safe], is_on);
        }
      }
    }
  };
  [[nodiscard]] int size() const { return row.size(); }
  [[nodiscard]] Views views() const { return {records.view(), size()}; }
};

struct TrackViews {
  View<const std::uint32_t> event, n_hits;
  View<const float> d0, z0, q_pt, cov;
  bool has_n_hits;

  [[nodiscard]] Float variance(Int row, int parameter) const {
    return gather(View(reinterpret_cast<const std::array<float, 15>*>(cov.data())),
                  row)[parameter * (parameter + 3) / 2];
  }
};

Marks mark_tracks(Executor& executor, const TrackViews& tracks, int n) {
  constexpr float furthest = 120, steps_per_cm = 1 << 14; // cm
  const auto first_rows = first_rows_of_events(executor, pixel::Tracks::name, tracks.event, n);
  constexpr int most_tracks = 100'000; // The time grows with their square.
  const auto is_flooded = [begin = first_rows.view()](Lanes at) {
    return at.load(begin + 1) - at.load(begin) > int{most_tracks};
  };
  if (const auto event = find_first(executor, first_rows.size() - 1, is_flooded)) {
    throw InputError("event " +
                     std::to_string(executor.read(tracks.event + executor.read(first_rows.view() + *event))) +
                     " has over 100,000 pixel tracks: far more than collisions give. Are events mixed?");
  }
  const auto event_of = [begin = first_rows.view(), n_events = first_rows.size() - 1](Int row) {
    return owner_of(begin, n_events, row);
  };
  Marks marks{compact(executor, n, [tracks](Lanes at) {
    const Float variance = tracks.variance(at.safe_index(), 1);
    return abs(at.load(tracks.z0)) < furthest && variance > 1e-12F && variance < 100.0F;
  })};
  sort_by(executor, marks.row, 22,
          [tracks](Int row) { return to_int((gather(tracks.z0, row) + furthest) * steps_per_cm); });
  sort_by(executor, marks.row, bits_below(first_rows.size() - 1), event_of);
  marks.records = executor.allocate<Record<Mark>>(marks.size());
  executor.for_lanes(marks.size(), [=, rows = marks.row.view(), to = marks.records.view()](Lanes at) {
    const Int row = gather(rows, at.safe_index());
    // Triplets are more often fakes, and a track that misses the beam line is from a decay.
    const Mask is_triplet = tracks.has_n_hits ? gather(tracks.n_hits, row) <= 3 : Mask(false);
    const Float miss2 = square(gather(tracks.d0, row)) / (tracks.variance(row, 0) + 4e-6F);
    const Float floor = select(is_triplet, Float(4.0F), 1.0F) * (1.0F + min(miss2 * miss2 * 0.05F, 1000.0F));
    scatter_record(to, at.index(),
                   Mark{gather(tracks.z0, row), 1.0F / sqrt(tracks.variance(row, 1)), floor, event_of(row)},
                   at.active());
  });
  return marks;
}

Buffer<Record<Vertex>> start_vertices(Executor& executor, const Marks::Views& marks) {
  constexpr float density_reach = 0.06F, least_apart = 0.012F; // cm
  const auto densities = executor.allocate<float>(marks.size);
  const auto density = densities.view();
  executor.for_lanes(
      marks.size,
      [=](Lanes at) {
        const Mark own = marks[at.safe_index()];
        Float sum = 0.0F;
        marks.walk(at.index(), at.active(), [&](Int /*number*/, const Mark& other, Mask mask) {
          const Mask is_near = mask && other.event == own.event && abs(other.z - own.z) < density_reach;
          const Float weight = min(other.weight, 1 / least_apart * 2);
          sum =
              sum + select(is_near,
                           weight * square(max(fma(square((other.z - own.z) * weight), -1.0F / 6, 1.0F), 0.0F)), 0.0F);
          return is_near;
        });
        at.store(density, sum);
      },
      Work::medium);
  const auto peaks = compact(executor, marks.size, [=](Lanes at) {
    const Mark own = marks[at.safe_index()];
    Mask is_peak = at.load(density) > min(own.weight, 1 / least_apart * 2); // It is not alone.
    marks.walk(at.index(), at.active(), [&](Int number, const Mark& other, Mask mask) {
      const Mask is_near = mask && other.event == own.event && abs(other.z - own.z) < least_apart;
      const Float its = gather(density, number);
      is_peak = is_peak && !(is_near && (its > at.load(density) || (its == at.load(density) && number < at.index())));
      return is_near && is_peak;
    });
    return is_peak;
  });
  auto vertices = executor.allocate<Record<Vertex>>(peaks.size());
  executor.for_lanes(peaks.size(), [=, peaks = peaks.view(), to = vertices.view()](Lanes at) {
    const Int anchor = at.load(peaks);
    const Mark mark = marks[anchor];
    scatter_record(to, at.index(),
                   Vertex{mark.z, gather(density, anchor) * least_apart, mark.event, anchor, 0.0F, 0.0F}, at.active());
  });
  return vertices;
}

/// How the vertices explain each mark.
struct Shares {
  Buffer<float> density; ///< Of all, and the floor.
  Buffer<int> best;      ///< -1 if the floor is higher than any.
};

Shares share_out(Executor& executor, const Marks::Views& marks, const Buffer<Record<Vertex>>& vertices) {
  constexpr int n_each_side = 3;
  const int n = vertices.size();
  const auto anchors = executor.allocate<int>(n);
  executor.for_lanes(n, [from = vertices.view(), to = anchors.view()](Lanes at) {
    at.store(to, gather_record<Vertex>(from, at.safe_index()).anchor);
  });
  Shares shares{executor.allocate<float>(marks.size), executor.allocate<int>(marks.size)};
  executor.for_lanes(
      marks.size,
      [=, anchors = anchors.view(), vertices = vertices.view(), densities = shares.density.view(),
       best = shares.best.view()](Lanes at) {
        const Mark mark = marks[at.safe_index()];
        const Int next = lower_bound(anchors, n, at.index());
        Float sum = mark.floor, highest = mark.floor;
        Int owner = -1;
        for (int i = -n_each_side; i < n_each_side && n > 0; ++i) {
          const Float density = select(
              is_below(next + i, n), gather_record<Vertex>(vertices, clamp(next + i, 0, n - 1)).density_at(mark), 0.0F);
          sum = sum + density;
          owner = select(density > highest, next + i, owner);
          highest = max(density, highest);
        }
        at.store(densities, sum);
        at.store(best, owner);
      },
      Work::medium);
  return shares;
}

void move_vertices(Executor& executor, const Marks::Views& marks, const Shares& shares,
                   const Buffer<Record<Vertex>>& vertices) {
  executor.for_lanes(
      vertices.size(),
      [marks, densities = shares.density.view(), vertices = vertices.view()](Lanes at) {
        auto vertex = gather_record<Vertex>(vertices, at.safe_index());
        Float size = 0.0F, weight = 0.0F, pull = 0.0F, without = 1.0F, gain = 0.0F;
        marks.walk(vertex.anchor, at.active(), [&](Int number, const Mark& mark, Mask mask) {
          const Float share = select(mask, min(vertex.density_at(mark) / gather(densities, number), 0.9999F), 0.0F);
          const Float its_weight =
              share * square(mark.weight) * (Vertex::tail + 1) / (vertex.chi2_of(mark) + Vertex::tail);
          size = size + share;
          weight = weight + its_weight;
          pull = fma(its_weight, mark.z - vertex.z, pull);
          without = without * (1.0F - share);
          const Mask is_tiny = without < 0x1P-64F;
          gain = gain + select(is_tiny, 64 * std::numbers::ln2_v<float>, 0.0F);
          without = without * select(is_tiny, 0x1P64F, 1.0F);
          return vertex.reaches(mark);
        });
        vertex.variance = 1.0F / max(weight, 1e-6F);
        vertex.z = fma(pull, vertex.variance, vertex.z);
        vertex.size = size;
        vertex.gain = gain - logarithm(without) - size;
        scatter_record(vertices, at.index(), vertex, at.active());
      },
      Work::heavy);
}

/// Two halves of one vertex each seem needless, so of near ones only the weaker goes, unless this `is_last` round.
Buffer<Record<Vertex>> without_weak(Executor& executor, const Buffer<Record<Vertex>>& vertices, float gain_min,
                                    bool is_last) {
  return take(executor, vertices,
              compact(executor, vertices.size(), [=, n = vertices.size(), all = vertices.view()](Lanes at) {
                constexpr float near = 0.1F; // cm
                const auto own = gather_record<Vertex>(all, at.safe_index());
                Mask stays = own.gain >= gain_min;
                for (const int step : {-1, 1}) {
                  const auto other = gather_record<Vertex>(all, clamp(at.index() + step, 0, n - 1));
                  const Mask is_weaker = other.size < own.size || (other.size == own.size && Mask(step > 0));
                  stays = stays || (Mask(!is_last) && other.anchor != own.anchor && other.event == own.event &&
                                    abs(other.z - own.z) < near && other.gain < gain_min && is_weaker);
                }
                return stays;
              }));
}

class VertexFinder final : public EngineOf<pixel::VertexFinder> {
public:
  VertexFinder(const DeviceContext& device, const pixel::VertexSettings& settings)
      : executor_(device), settings_(settings) {}

  pixel::FoundVertices run(const pixel::Tracks& table) override {
    constexpr int n_rounds = 5;
    const Executor::Call call(executor_);
    const auto in = [&](const auto& column) { return executor_.input(column); };
    const TrackViews tracks{in(table.event),      in(table.n_hits),
                            in(table.d0),         in(table.z0),
                            in(table.q_pt),       View(reinterpret_cast<const float*>(in(table.cov).data())),
                            !table.n_hits.empty()};
    const Marks marks = mark_tracks(executor_, tracks, static_cast<int>(table.size()));
    auto vertices = start_vertices(executor_, marks.views());
    for (int round = 1; round <= n_rounds; ++round) {
      move_vertices(executor_, marks.views(), share_out(executor_, marks.views(), vertices), vertices);
      if (round > 1) vertices = without_weak(executor_, vertices, settings_.gain_min, round == n_rounds);
    }
    pixel::FoundVertices found = table_of(tracks, static_cast<int>(table.size()), marks, vertices);
    static_cast<pixel::Tracks&>(found.tracks) = table;
    return found;
  }

private:
  struct Totals {
    Float chi2, sum_pt2;
    Int n_tracks;
  };

  pixel::FoundVertices table_of(const TrackViews& tracks, int n_tracks, const Marks& marks,
                                const Buffer<Record<Vertex>>& vertices) {
    const Shares shares = share_out(executor_, marks.views(), vertices);
    const auto all = vertices.view();
    const auto row = marks.row.view(), best = shares.best.view();
    const auto pt2 = executor_.allocate<float>(marks.size());
    executor_.for_lanes(marks.size(), [=, to = pt2.view()](Lanes at) {
      constexpr float hardest = 1000; // GeV/c
      at.store(to, 1.0F / max(max(square(gather(tracks.q_pt, at.load(row))), tracks.variance(at.load(row), 4)),
                              1 / (hardest * hardest)));
    });
    const auto totals = make_jobs(executor_, vertices.size(), [=, marks = marks.views(), pt2 = pt2.view()](Int own) {
      const auto vertex = gather_record<Vertex>(all, own);
      Totals sums{0.0F, 0.0F, 0};
      marks.walk(vertex.anchor, true, [&](Int number, const Mark& mark, Mask mask) {
        const Totals with{sums.chi2 + vertex.chi2_of(mark), sums.sum_pt2 + gather(pt2, number), sums.n_tracks + 1};
        sums = select_record(mask && gather(best, number) == own, with, sums);
        return mark.event == vertex.event && abs(mark.z - vertex.z) < 2 * Vertex::reach;
      });
      return sums;
    });
    const auto totals_of = [totals = totals.view()](Int i) { return gather_record<Totals>(totals, i); };
    auto order =
        compact(executor_, vertices.size(), [totals_of](Lanes at) { return totals_of(at.safe_index()).n_tracks >= 2; });
    sort_by(executor_, order, 31,
            [totals_of](Int i) { return std::numeric_limits<int>::max() - bits_of(totals_of(i).sum_pt2); });
    sort_by(executor_, order, bits_below(n_tracks), [all](Int i) { return gather_record<Vertex>(all, i).event; });

    pixel::FoundVertices found;
    const auto out = [&](auto& column) { return executor_.output(column, order.size()); };
    const auto places = executor_.filled(vertices.size() + 1, -1);
    const auto place_of = places.view() + 1;
    executor_.for_lanes(order.size(),
                        [=, order = order.view(), event = out(found.event), z = out(found.z), z_var = out(found.z_var),
                         chi2 = out(found.chi2), sizes = out(found.n_tracks), sum_pt2 = out(found.sum_pt2)](Lanes at) {
                          const Int own = at.load(order);
                          const auto vertex = gather_record<Vertex>(all, own);
                          const Totals sums = totals_of(own);
                          at.store(event, gather(tracks.event, gather(row, vertex.anchor)));
                          at.store(z, vertex.z);
                          at.store(z_var, vertex.variance * Vertex::widening);
                          at.store(chi2, sums.chi2);
                          at.store(sizes, sums.n_tracks);
                          at.store(sum_pt2, sums.sum_pt2);
                          scatter(place_of, own, at.index(), at.active());
                        });
    const auto of_track = executor_.output(found.tracks.vertex, n_tracks);
    executor_.for_lanes(n_tracks, [of_track](Lanes at) { at.store(of_track, -1); });
    executor_.for_lanes(marks.size(), [=](Lanes at) {
      scatter(of_track, at.load(row), gather(place_of, select(at.active(), at.load(best), -1)), at.active());
    });
    return found;
  }

  Executor executor_;
  pixel::VertexSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking

DRIFTLANE_ENGINE(pixel::VertexFinder, pixel_tracking::VertexFinder)
