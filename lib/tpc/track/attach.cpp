#include "tpc/track/attach.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr float longest_piece = 2; // cm
constexpr int most_pieces = 64;    // Of an interval.
constexpr int piece_bits = 27;     // In a bid, below its chi2.
constexpr int no_bid = std::numeric_limits<int>::max();

struct AttachPiece {
  static constexpr float reach = 1.5F; ///< From the piece's middle to a row's, in cm.

  Context context;
  View<const Record<Interval>> intervals;
  View<const int> first_piece, interval_of_piece;
  bool scans_all_rows;
  View<int> bids;
  View<int> n_searches, n_in_reach;

  struct Piece {
    Helix middle;
    Place place;
    Int volume;
    Float half_length;
    Across variance;
  };

  void operator()(Lanes at) const {
    const Piece piece = piece_at(at.safe_index());
    // Each lane starts at its own first row in reach, so all come to their searches together.
    const Int lowest = context.model.nearest_row(piece.place.position.x - reach);
    const Int first_row = scans_all_rows ? 0 : lowest + ones_where(!is_in_reach(piece, context.model.row(lowest)));
    const int n_rows = context.model.n_rows, most_in_reach = truncate(2 * reach / context.model.least_pitch) + 2;
    Int searches = 0, in_reach = 0;
    for (int i = 0; i < (scans_all_rows ? n_rows : most_in_reach); ++i) {
      const Int number = min(first_row + i, n_rows - 1);
      const Row row = context.model.row(number);
      const Mask mask = at.active() && first_row + i < n_rows && is_in_reach(piece, row);
      if (!any(mask)) continue;
      search(piece, at.index(), number, row, mask);
      searches = searches + 1;
      in_reach = in_reach + ones_where(mask);
    }
    at.store(n_searches, searches);
    at.store(n_in_reach, in_reach);
  }

  static Mask is_in_reach(const Piece& piece, const Row& row) {
    return abs(row.radius - piece.place.position.x) <= reach;
  }

  [[nodiscard]] Piece piece_at(Int index) const {
    const Int number = gather(interval_of_piece, index);
    const auto [begin, end] = gather_row<2>(first_piece, number);
    const auto interval = gather_record<Interval>(intervals, number);
    const Float length = interval.arc / to_float(end - begin);
    const Helix middle = interval.helix.after(interval.helix.arc((to_float(index - end) + 0.5F) * length));
    return {middle, context.model.locate(middle.position, middle.direction, interval.sector), interval.volume,
            fma(length, 0.5F, 0.1F), interval.variance};
  }

  void search(const Piece& piece, Int index, Int row_number, const Row& row, Mask mask) const {
    constexpr float poor_factor = 2;                 // The window has room for a hit with this factor on its variance.
    const float gate = context.settings.attach_chi2; // Its bids have four bits for it.
    const Model& model = context.model;
    const Helix& middle = piece.middle;
    const Variances variances =
        model.errors.at(piece.place.direction, middle.tgl, row.pad_length, model.likely_drift(middle.z));
    const Float z_reach = fma(abs(middle.tgl), piece.half_length,
                              sqrt(gate * (variances.of({poor_factor, poor_factor}).z + piece.variance.z)));
    const auto window = context.index.near({piece.volume, piece.place.sector, row_number}, middle.z,
                                           model.errors.are_stated ? Float(context.settings.window_cm) : z_reach, mask);
    context.index.for_each(window, [&](Int candidate, const Hit& hit, Mask exists) {
      const Vec2 offset = in_frame(hit.position - middle.position, middle.direction);
      const Across variance = variances.of(hit.factors());
      const Float chi2 = square(offset.y) / (variance.y + piece.variance.y) +
                         square(hit.z - fma(middle.tgl, offset.x, middle.z)) / (variance.z + piece.variance.z);
      const Mask fits = exists && !hit.is_used() && abs(offset.x) < piece.half_length && chi2 < gate;
      Shared::lower_to(bids, candidate, to_int(select(fits, chi2, 0.0F)) << piece_bits | index, fits);
    });
  }
};

} // namespace

Attachments attach_hits(Executor& executor, const Context& context, const Hits& hits,
                        const Buffer<Record<Interval>>& intervals, bool scans_all_rows) {
  const auto first_piece = executor.allocate<int>(intervals.size() + 1);
  executor.for_lanes(intervals.size(), [intervals = intervals.view(), counts = first_piece.view()](Lanes at) {
    const Float arc = gather_record<Interval>(intervals, at.safe_index()).arc;
    at.store(counts, select(arc > 0.0F && arc < most_pieces * longest_piece, to_int(arc * (1 / longest_piece)) + 1, 0));
  });
  const int n = scan(executor, first_piece.view(), intervals.size());
  if (n >= 1 << piece_bits) throw InputError("the loopers are over 2000 km long; pass the clusters in parts");
  const auto interval_of_piece = executor.allocate<int>(n);
  executor.for_each(intervals.size(), [first = first_piece.view(), to = interval_of_piece.view()](int interval) {
    for (int piece = first[interval]; piece < first[interval + 1]; ++piece) to[piece] = interval;
  });

  const auto bids = executor.filled(hits.size(), no_bid);
  const auto n_searches = executor.allocate<int>(n + 1), n_in_reach = executor.allocate<int>(n + 1);
  executor.for_lanes(n,
                     AttachPiece{context, intervals.view(), first_piece.view(), interval_of_piece.view(),
                                 scans_all_rows, bids.view(), n_searches.view(), n_in_reach.view()},
                     Work::medium);

  Attachments found{compact(executor, hits.size(), [bids = bids.view()](Lanes at) { return at.load(bids) != no_bid; })};
  found.entry = sort_by(executor, found.hit, bits_below(n),
                        [bids = bids.view()](Int hit) { return field(gather(bids, hit), 0, piece_bits); });
  executor.for_lanes(found.entry.size(), [intervals = intervals.view(), interval_of_piece = interval_of_piece.view(),
                                          entries = found.entry.view()](Lanes at) {
    at.store(entries, gather_record<Interval>(intervals, gather(interval_of_piece, at.load(entries))).entry);
  });
  found.lane_occupancy =
      scan(executor, n_in_reach.view(), n) / std::max(1.0, 1.0 * scan(executor, n_searches.view(), n));
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
