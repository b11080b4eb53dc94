#include "tpc/track/attach.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int piece_bits = 27; // In a bid, below its chi2.
constexpr int no_bid = std::numeric_limits<int>::max();

template <class Cells> struct AttachPiece {
  static constexpr float furthest_row = 1.5F; ///< From the piece's middle to a row's, in cm.

  Context context;
  View<const Record<Interval>> intervals;
  View<const int> first_piece, interval_of_piece;
  AttachOptions options;
  View<int> bids;
  View<int> n_searches, n_in_reach;

  struct Piece {
    Helix middle;
    Place place;
    Int volume;
    Float half_length;
    Float reach; ///< Across the rows.
    Across variance;
    Variances of_hits;
    HitIndex::Box box;
  };

  void operator()(Lanes at) const {
    const Piece piece = piece_at(at.safe_index());
    // Each lane starts at its own first row in reach, so all come to their searches together.
    const Int lowest = context.model.nearest_row(piece.place.position.x - piece.reach);
    const Int first_row =
        options.scans_all_rows ? 0 : lowest + ones_where(!is_in_reach(piece, context.model.row(lowest)));
    const int n_rows = context.model.n_rows, most_in_reach = truncate(2 * furthest_row / context.model.least_pitch) + 2;
    Int searches = 0, in_reach = 0;
    for (int i = 0; i < (options.scans_all_rows ? n_rows : most_in_reach); ++i) {
      const Int number = min(first_row + i, n_rows - 1);
      const Row row = context.model.row(number);
      const Mask mask = at.active() && first_row + i < n_rows && is_in_reach(piece, row);
      if (!any(mask) && !options.scans_all_rows) break;
      if (!any(mask)) continue;
      search(piece, at.index(), number, mask);
      searches = searches + 1;
      in_reach = in_reach + ones_where(mask);
    }
    if (!options.counts_lanes) return;
    at.store(n_searches, searches);
    at.store(n_in_reach, in_reach);
  }

  static Mask is_in_reach(const Piece& piece, const Row& row) {
    return abs(row.radius - piece.place.position.x) <= piece.reach;
  }

  [[nodiscard]] Piece piece_at(Int index) const {
    const Int number = gather(interval_of_piece, index);
    const auto [begin, end] = gather_row<2>(first_piece, number);
    const auto interval = gather_record<Interval>(intervals, number);
    const Float length = interval.arc / to_float(end - begin);
    const Helix middle = interval.helix.after(interval.helix.arc((to_float(index - end) + 0.5F) * length));
    const Model& model = context.model;
    const Place place = model.locate(middle.position, middle.direction, interval.sector);
    const Float half_length = fma(length, 0.5F, 0.1F);
    const Variances of_hits =
        model.errors.at(place.direction, middle.tgl, place.row.pad_length, model.likely_drift(middle.z));

    constexpr float poor_y = 3, poor_z = 2; // The box has room for a hit with these factors on its variances.
    const Across poor = of_hits.of({poor_y, poor_z});
    const auto margin = [&](Float variance) {
      return model.errors.are_stated ? Float(context.settings.window_cm)
                                     : sqrt(context.settings.attach_chi2 * variance);
    };
    const Float margin_y = margin(poor.y + interval.variance.y);
    const Span y{place.position.y, fma(abs(place.direction.y), half_length, abs(place.direction.x) * margin_y)};
    const Span z{middle.z, fma(abs(middle.tgl), half_length, margin(poor.z + interval.variance.z))};
    const auto box = context.index.box(interval.volume, y, z);
    const Float reach = fma(abs(place.direction.x), half_length, abs(place.direction.y) * margin_y);
    return {middle, place, interval.volume, half_length, min(reach, furthest_row), interval.variance, of_hits, box};
  }

  void search(const Piece& piece, Int index, Int row, Mask mask) const {
    const float gate = context.settings.attach_chi2; // Its bids have four bits for it.
    const Helix& middle = piece.middle;
    context.index.search(
        {piece.volume, piece.place.sector, row}, piece.box, mask, [&](Int candidate, const Hit& hit, Mask exists) {
          const Vec2 offset = in_frame(hit.position - middle.position, middle.direction);
          const Across variance = piece.of_hits.of(hit.factors());
          const Float chi2 = square(offset.y) / (variance.y + piece.variance.y) +
                             square(hit.z - fma(middle.tgl, offset.x, middle.z)) / (variance.z + piece.variance.z);
          const Mask fits = exists && abs(offset.x) < piece.half_length && chi2 < gate;
          Scatters<Cells>::lower_to(bids, candidate, to_int(select(fits, chi2, 0.0F)) << piece_bits | index, fits);
        });
  }
};

} // namespace

Attachments attach_hits(Executor& executor, Context context, const Hits& hits, Intervals all, AttachOptions options) {
  const auto intervals = std::move(all.records);
  const auto first_piece = std::move(all.n_pieces);
  const Count n_pieces = scan(executor, first_piece.view(), intervals.count());
  const Hits unused = unused_of(executor, context.model, hits);
  const int n = n_pieces.value();
  if (n >= 1 << piece_bits) throw InputError("the loopers are over 2000 km long; pass the clusters in parts");
  const auto interval_of_piece = executor.allocate<int>(n);
  executor.for_each(intervals.size(), [first = first_piece.view(), to = interval_of_piece.view()](int interval) {
    for (int piece = first[interval]; piece < first[interval + 1]; ++piece) to[piece] = interval;
  });

  context.index = unused.index;
  const auto bids = executor.filled(unused.size(), no_bid);
  const int n_counts = options.counts_lanes ? n + 1 : 0;
  const auto n_searches = executor.allocate<int>(n_counts), n_in_reach = executor.allocate<int>(n_counts);
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(n,
                       AttachPiece<Cells>{context, intervals.view(), first_piece.view(), interval_of_piece.view(),
                                          options, bids.view(), n_searches.view(), n_in_reach.view()},
                       Work::medium);
  });

  Attachments found{
      compact(executor, unused.size(), [bids = bids.view()](Lanes at) { return at.load(bids) != no_bid; })};
  found.entry = sort_by(executor, found.hit, bits_below(n),
                        [bids = bids.view()](Int hit) { return field(gather(bids, hit), 0, piece_bits); });
  found.hit = take(executor, unused.source, found.hit);
  executor.for_lanes(found.entry.count(), [intervals = intervals.view(), interval_of_piece = interval_of_piece.view(),
                                           entries = found.entry.view()](Lanes at) {
    at.store(entries, gather_record<Interval>(intervals, gather(interval_of_piece, at.load(entries))).entry);
  });
  if (options.counts_lanes)
    found.lane_occupancy = scan(executor, n_in_reach.view(), n).value() /
                           std::max(1.0, 1.0 * scan(executor, n_searches.view(), n).value());
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
