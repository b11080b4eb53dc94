#include "tpc/track/attachment.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr float longest_piece = 2; // cm
constexpr int most_pieces = 64;    // Of a stretch.
constexpr int piece_bits = 27;     // In a bid, below its chi2.
constexpr int no_bid = std::numeric_limits<int>::max();

struct AttachPiece {
  static constexpr float reach = 1.5F; ///< From the piece's middle to a row's, in cm.
  static constexpr int most_rows = 5;  ///< Within reach.

  TrackingContext context;
  View<const Record<Stretch>> stretches;
  View<const int> first_piece, stretch_of_piece;
  bool scans_all_rows;
  View<int> bids;
  View<int> n_searches, n_in_reach;

  struct Piece {
    Place place;
    Float z, tgl, half_length;
    Across variance;
  };

  void operator()(Lanes at) const {
    const Piece piece = piece_at(at.safe_index());
    // Each lane starts at its own first row in reach, so all come to their searches together.
    const Int lowest = context.layout.nearest_row(piece.place.position.x - reach);
    const Int first_row = scans_all_rows ? 0 : lowest + ones_where(!is_in_reach(piece, context.layout.row(lowest)));
    Int searches = 0, in_reach = 0;
    for (int i = 0; i < (scans_all_rows ? tpc::n_rows : most_rows); ++i) {
      const Int number = min(first_row + i, tpc::n_rows - 1);
      const Row row = context.layout.row(number);
      const Mask mask = at.active() && first_row + i < tpc::n_rows && is_in_reach(piece, row);
      if (!any(mask)) continue;
      search(piece, at.index(), number, row, mask);
      searches = searches + 1;
      in_reach = in_reach + ones_where(mask);
    }
    at.store(n_searches, searches);
    at.store(n_in_reach, in_reach);
  }

  static Mask is_in_reach(const Piece& piece, const Row& row) { return abs(row.x - piece.place.position.x) <= reach; }

  [[nodiscard]] Piece piece_at(Int index) const {
    const Int number = gather(stretch_of_piece, index);
    const auto [begin, end] = gather_row<2>(first_piece, number);
    const auto stretch = gather_record<Stretch>(stretches, number);
    const Float length = stretch.arc / to_float(end - begin);
    const Helix middle = stretch.helix.after(stretch.helix.arc((to_float(index - end) + 0.5F) * length));
    return {context.layout.locate(middle.position, middle.direction, stretch.sector), middle.z, middle.tgl,
            fma(length, 0.5F, 0.1F), stretch.variance};
  }

  void search(const Piece& piece, Int index, Int row_number, const Row& row, Mask mask) const {
    constexpr float gate = 12; // Its bids have four bits for it.
    const Place& place = piece.place;
    const Across usual = hit_variances(place.direction, piece.tgl, row.pad_length);
    const Float z_reach = fma(abs(piece.tgl), piece.half_length, sqrt(gate * fma(usual.z, 2.0F, piece.variance.z)));
    const auto range = context.index.near(place.sector, row_number, piece.z, z_reach, mask);
    context.index.for_each(range, [&](Int candidate, const Hit& hit, Mask exists) {
      const Vec2 offset = in_frame(Vec2{row.x, hit.y} - place.position, place.direction);
      const Float chi2 =
          square(offset.y) / fma(usual.y, hit.variance_factor(), piece.variance.y) +
          square(hit.z - fma(piece.tgl, offset.x, piece.z)) / fma(usual.z, hit.variance_factor(), piece.variance.z);
      const Mask fits = exists && hit.seat == Hit::unused && abs(offset.x) < piece.half_length && chi2 < gate;
      Shared::lower_to(bids, candidate, to_int(select(fits, chi2, 0.0F)) << piece_bits | index, fits);
    });
  }
};

} // namespace

Attachments attach_hits(Executor& executor, const TrackingContext& context, const Hits& hits,
                        const Buffer<Record<Stretch>>& stretches, bool scans_all_rows) {
  const auto first_piece = executor.allocate<int>(stretches.size() + 1);
  executor.for_lanes(stretches.size(), [stretches = stretches.view(), counts = first_piece.view()](Lanes at) {
    const Float arc = gather_record<Stretch>(stretches, at.safe_index()).arc;
    at.store(counts, select(arc > 0.0F && arc < most_pieces * longest_piece, to_int(arc * (1 / longest_piece)) + 1, 0));
  });
  const int n = scan(executor, first_piece.view(), stretches.size());
  if (n >= 1 << piece_bits) throw InputError("the loopers are over 2000 km long; pass the clusters in parts");
  const auto stretch_of_piece = executor.allocate<int>(n);
  executor.for_each(stretches.size(), [first = first_piece.view(), to = stretch_of_piece.view()](int stretch) {
    for (int piece = first[stretch]; piece < first[stretch + 1]; ++piece) to[piece] = stretch;
  });

  const auto bids = executor.filled(hits.size(), no_bid);
  const auto n_searches = executor.allocate<int>(n + 1), n_in_reach = executor.allocate<int>(n + 1);
  executor.for_lanes(n,
                     AttachPiece{context, stretches.view(), first_piece.view(), stretch_of_piece.view(), scans_all_rows,
                                 bids.view(), n_searches.view(), n_in_reach.view()},
                     Work::medium);

  Attachments found{compact(executor, hits.size(), [bids = bids.view()](Lanes at) { return at.load(bids) != no_bid; })};
  found.entry = sort_by(executor, found.hit, bits_below(n),
                        [bids = bids.view()](Int hit) { return field(gather(bids, hit), 0, piece_bits); });
  executor.for_lanes(found.entry.size(), [stretches = stretches.view(), stretch_of_piece = stretch_of_piece.view(),
                                          entries = found.entry.view()](Lanes at) {
    at.store(entries, gather_record<Stretch>(stretches, gather(stretch_of_piece, at.load(entries))).entry);
  });
  found.lane_occupancy =
      scan(executor, n_in_reach.view(), n) / std::max(1.0, 1.0 * scan(executor, n_searches.view(), n));
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
