#pragma once

// The model: which tokens stand for a cluster, and in which contexts. It is written once for both directions, and is
// part of the format. A `Coder` has
//
//   Int token(Int context, Int value, Mask)    and    Int bits(Int n, Int value)   for n up to `precision`.
//
// An encoder gives the value back. A decoder ignores it, and gives what it reads, so here any token must be safe.

#include "tpc/compress/path.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {

/// The most calls of a coder for one cluster.
inline constexpr int most_codes = 23;

struct Coding {
  Manner manner;
  View<const std::array<float, 4>> rows;
  View<const float> weights;
};

/// A cluster in the sequence.
struct Entry {
  Cluster cluster;
  Int follows, run;
};

/// About log2.
inline Float octaves(Float x) {
  const Int bits = bits_of(clamp(x, 1e-9F, 1e9F));
  const Float rest = to_float(bits & 0x7FFFFF) * 0x1P-23F;
  return to_float((bits >> 23) - 127) + rest * (1.34F - 0.34F * rest);
}

/// The steps of `width` from `low` to `x`, from 0 to below `n`.
inline Int step_of(Float x, float low, float per_step, int n) {
  return truncate(clamp((x - low) * per_step, 0.0F, static_cast<float>(n - 1)));
}

inline Int zigzag(Int value) { return value << 1 ^ value >> 31; }
inline Int unzigzag(Int code) { return code >> 1 ^ -(code & 1); }
inline Int low_bits(Int value, Int n) { return value & ((Int(1) << n) - 1); }

/// The bits of a number below its leading `Kept`.
template <int Kept> Int n_minor_bits(Int value) {
  return max((bits_of(to_float(value ^ (value & value >> 1))) >> 23) - (126 + Kept),
             0); // The mask prevents rounding up.
}

/// Whether a cluster can come after another in a chain.
inline constexpr int longest_step = 30; // rows
inline Int neighbour_of(const Cluster& last, Float middle) {
  const Mask is_side_a = last.sector<tpc::sectors_per_side, is_above = to_float(last.pad)> middle;
  const Int first = select(is_side_a, Int(0), tpc::sectors_per_side), top = first + (tpc::sectors_per_side - 1);
  const Int next = last.sector + select(is_side_a, 1, -1) * select(is_above, 1, -1);
  return select(next < first, top, select(next > top, first, next));
}

/// What the lanes remember of their strands. `Coder` is as above.
template <class Coder> class Strands {
public:
  Strands(const Coding& coding, Coder& coder)
      : coding_(coding), coder_(coder), start_time_(coding.manner.earliest_time) {}

  /// Codes the next entry of each lane that `is_on`. A lane that is not must stay so.
  Entry code(const Entry& given, Mask is_on) {
    is_on_ = is_on;
    Cluster cluster;
    code_row(given, cluster);
    code_kind(given.cluster, cluster);
    describe(cluster);
    code_q_tot(given.cluster, cluster);
    code_pad(given.cluster, cluster);
    code_time(given.cluster, cluster);
    code_shape(given.cluster, cluster);
    if (coding_.manner.has_runs) run_ = run_ ^ number<3, 29>(Context::run, given.run ^ run_, is_on);
    remember(cluster);
    return {cluster, ones_where(follows_), run_};
  }

  /// Of the latest entry.
  [[nodiscard]] const std::array<Float, Feature::count>& features() const { return known_; }
  [[nodiscard]] Int group() const { return select(follows_, ones_where(is_poor_), 2); }

private:
  /// The token tells a number's leading bits, and the others are plain.
  template <int Kept, int MostMinor> Int number(Int context, Int value, Mask mask) {
    const auto [leading, n] = leading_bits<Kept, MostMinor>(context, value, mask);
    Int rest = 0;
    for (int done = 0; done < MostMinor && any(n > done); done += precision) {
      const Int n_now = clamp(n - done, 0, precision);
      rest = rest | coder_.bits(n_now, low_bits(value >> done, n_now)) << done;
    }
    return (leading << n | rest) & std::numeric_limits<int>::max();
  }

  template <int Kept, int MostMinor> std::array<Int, 2> leading_bits(Int context, Int value, Mask mask) {
    const Int n_given = n_minor_bits<Kept>(value);
    const Int token = coder_.token(context, (n_given << (Kept - 1)) + (value >> n_given), mask);
    const Int n = max((token >> (Kept - 1)) - 1, 0);
    return {token - (n << (Kept - 1)), min(n, MostMinor)};
  }

  /// A charge or a width of `Bits` bits. Where they are rounded, one that reaches the `limit` becomes one less.
  template <int Kept, int Bits> Int size(Int context, Int value, int limit, Mask mask) {
    if (!coding_.manner.is_rounded) return field(number<Kept, Bits - Kept>(context, value, mask), 0, Bits);
    const Int below = min(value, limit), half = (Int(1) << n_minor_bits<Kept>(below)) >> 1;
    const auto [leading, n] = leading_bits<Kept, Bits>(context, below + half, mask);
    return min(leading << n, limit - 1);
  }

  /// A pad or a time, against the `expected` one; in whole pads or bins if it `is_thin`. The difference has a sign
  /// only on a chain.
  template <int Bits> Int position(Int context, Int value, Int expected, Mask is_thin) {
    const Int shift = select(is_thin, Int(fraction_bits), 0), mask = Int((1 << Bits) - 1) >> shift;
    const Int base = (expected + select(is_thin && follows_, Int(32), 0)) >> shift, rise = (value >> shift) - base;
    const Int code = number<3, Bits - 1>(context, select(follows_, zigzag(rise), rise & mask), is_on_);
    return ((base + select(follows_, unzigzag(code), code)) & mask) << shift;
  }

  template <int Target> [[nodiscard]] Float predict() const {
    const View<const float> weights = coding_.weights + Feature::weights_before(Target) * n_groups;
    std::array<Float, 2> sums{0.0F, 0.0F};
    unroll<Target>([&](auto i) {
      const Float weight = select(follows_, select(is_poor_, Float(weights[i * n_groups + 1]), weights[i * n_groups]),
                                  weights[i * n_groups + 2]);
      sums[i % 2] = sums[i % 2] + weight * known_[i];
    });
    return sums[0] + sums[1];
  }

  template <int First, class... Floats> void learn(Floats... values) {
    int next = First;
    ((known_[next++] = values), ...);
  }

  static Float one_if(Mask mask) { return select(mask, Float(1.0F), 0.0F); }
  /// 0 in the middle of a pad or a bin, and 1 at its edge.
  static Float off_centre(Int position) { return to_float(abs(((position + 32) & 63) - 32)) * (1.0F / 32); }

  [[nodiscard]] Int context_of_step(Int way) const {
    const Float sin = path_.sin + path_.curvature * to_float(way) * row_.length, room = 1.0F - sin * sin;
    Int angle = 0;
    for (const float edge : {-0.02F, 0.02F, 0.07F, 0.15F, 0.3F, 0.55F}) angle = angle + ones_where(room > edge);
    const Float margin = 0.17633F * path_.x - abs(path_.y + path_.sin * row_.length / max(abs(path_.cos), 0.5F));
    const Int edge = ones_where(margin < 2.5F) + ones_where(margin < 1.5F);
    const Int usual = select(is_below(last_.row + way, tpc::n_rows), (angle * 3 + edge) * 3 + last_step_, 63);
    return Context::step + select(age_ > 0, usual, 64 + n_starts_);
  }

  void code_row(const Entry& given, Cluster& cluster) {
    const Int way = select(path_.cos < 0.0F, -1, 1);
    const Int given_step =
        zigzag((given.cluster.row - last_.row) * way - 1) * 2 + ones_where(given.cluster.sector != last_.sector);
    const Int token = coder_.token(context_of_step(way), select(given.follows != 0, given_step + 1, 0), is_on_);
    follows_ = token > 0;
    const Mask turns = follows_ && !has_bits(token, 1);
    const Int step = unzigzag((token - 1) >> 1) + 1;
    cluster.sector = last_.sector;
    cluster.row = last_.row + step * way;
    if (any(turns)) {
      cluster.sector = select(turns, neighbour_of(last_, row_.middle), last_.sector);
      path_ = select_record(turns, path_.turned(select(to_float(last_.pad) > row_.middle, Float(1.0F), -1.0F)), path_);
    }
    is_unusual_ = follows_ && step != 1;
    if (const Mask starts = is_on_ && !follows_; any(starts)) {
      const Int rise = number<3, Cluster::line_bits - 3>(
          Context::line, field(given.cluster.line() - start_line_, 0, Cluster::line_bits), starts);
      start_line_ = field(start_line_ + rise, 0, Cluster::line_bits);
      start_time_ = select(rise != 0, coding_.manner.earliest_time, start_time_);
      is_unusual_ = is_unusual_ || rise != 0;
      cluster.sector = select(starts, min(start_line_ >> 8, tpc::n_sectors - 1), cluster.sector);
      cluster.row = select(starts, field(start_line_, 0, 8), cluster.row);
    }
    cluster.row = clamp(cluster.row, 0, tpc::n_rows - 1);
    last_step_ = select(step == 1, 0, select(step == 0, Int(1), 2));
    const auto facts = gather(coding_.rows, cluster.row);
    row_ = {facts[0], facts[1], facts[2], facts[3]};
    meeting_ = path_.meeting(row_, step == 0 && !turns);
    expected_pad_ = select(
        follows_, truncate(clamp((path_.y + meeting_.dy) / row_.pad_step + row_.middle + 0.5F, 0.0F, 65535.0F)), 0);
  }

  void code_kind(const Cluster& given, Cluster& cluster) {
    const Float to_edge = row_.middle - abs(to_float(expected_pad_) - row_.middle);
    const Int edge = ones_where(to_edge < 160.0F) + ones_where(to_edge < 64.0F);
    const Int on_chain = ((edge * 4 + step_of(mean_split_, 0, 5, 4)) * 2 + ones_where(meeting_.is_steep));
    const Int context = Context::kind +
                        (select(follows_, on_chain, 24) * 2 + ones_where(cluster.row >= first_outer_row)) * 3 +
                        last_kind_;
    const Int thin = ones_where((given.sigma_pad | (given.pad & 63)) == 0) +
                     2 * ones_where((given.sigma_time | (given.time & 63)) == 0);
    const Int token =
        coder_.token(context, (given.flags & 15) << 2 | thin | select(given.flags > 15, Int(64), 0), is_on_);
    cluster.flags = field(token, 2, 4);
    if (any(token >= 64))
      cluster.flags = cluster.flags | coder_.bits(select(token >= 64, Int(4), 0), given.flags >> 4) << 4;
    is_one_pad_ = has_bits(token, 1), is_one_bin_ = has_bits(token, 2);
    is_poor_ = has_bits(token, 15);
    last_kind_ = select(has_bits(token, 3), 2, ones_where(is_poor_));
  }

  void describe(const Cluster& cluster) {
    const auto on_chain = [&](Float value) { return select(follows_, value, 0.0F); };
    const Float per_cos = 1.0F / abs(meeting_.cos), way = row_.length * per_cos;
    const Float tan = on_chain(min(abs(meeting_.sin) * way / (64.0F * row_.pad_step), 6.0F)),
                dip = on_chain(min(abs(path_.slope) * way, 6.0F));
    const Float shortened = min(way, 3.0F);
    length_ = 0.5F * octaves(select(follows_, shortened * shortened * (1.0F + path_.slope * path_.slope),
                                    row_.length * row_.length));

    const Float doubt = select(has_bits(cluster.flags, 7), 5.0F, select(is_poor_, Float(3.0F), 1.0F));
    variance_y_ = doubt * Path::variance_in_y(row_, meeting_) + select(meeting_.is_steep, Float(0.03F), 0.0F);
    variance_z_ = doubt * path_.variance_of_z(row_, meeting_);
    const Float reach = sqrt(meeting_.dx * meeting_.dx + meeting_.dy * meeting_.dy);
    const Float in_y = variance_y_ + path_.oo + reach * (2.0F * abs(path_.oa) + reach * path_.aa);
    const Float in_z = variance_z_ + path_.zz + reach * (2.0F * abs(path_.zs) + reach * path_.ss);
    spread_y_ = on_chain(0.5F * octaves(in_y * (per_cos * per_cos) / (row_.pad_step * row_.pad_step)) - 4.0F);
    spread_z_ = on_chain(0.5F * octaves(in_z) + 3.0F);

    learn<0>(Float(1.0F), one_if(has_bits(cluster.flags, 1)), one_if(has_bits(cluster.flags, 2)),
             one_if(has_bits(cluster.flags, 4)), one_if(is_one_pad_), one_if(is_one_bin_),
             one_if(cluster.row >= first_outer_row), one_if(follows_ && meeting_.is_steep), one_if(is_unusual_),
             length_, tan, octaves(1.0F + tan * tan), dip, octaves(1.0F + dip * dip), spread_y_, spread_z_,
             on_chain(mean_q_), on_chain(last_q_), on_chain(mean_split_), on_chain(mean_sigma_pad_),
             on_chain(mean_sigma_time_), on_chain(mean_pad_miss_), select(follows_, mean_time_miss_, mean_wait_));
  }

  void code_q_tot(const Cluster& given, Cluster& cluster) {
    const Int kind = select(follows_, last_kind_, 2);
    cluster.q_tot = size<4, 16>(Context::q_tot + kind * 40 + step_of(predict<Feature::q_tot>(), -4, 4, 40), given.q_tot,
                                25600, is_on_);
    const Float q = octaves(to_float(cluster.q_tot + 1)) - 6.0F;
    learn<Feature::q_tot>(q, q * q, select(follows_, abs(q - length_ - mean_q_), 0.0F));
  }

  void code_pad(const Cluster& given, Cluster& cluster) {
    const Float miss = predict<Feature::pad_miss>();
    const Int thin = 64 + step_of(miss, -2, 1, 8) * 4 + step_of(off_centre(expected_pad_), 0, 4, 4);
    const Int on_chain =
        select(is_one_pad_, thin, ones_where(is_poor_ || meeting_.is_steep) * 32 + step_of(miss, -2, 4, 32));
    const Int at_start = 96 + step_of(row_.middle, 2048, 1.0F / 256, 10) * 2 + ones_where(is_one_pad_);
    cluster.pad =
        position<pad_bits>(Context::pad + select(follows_, on_chain, at_start), given.pad, expected_pad_, is_one_pad_);
    const Float off = off_centre(cluster.pad);
    learn<Feature::pad_miss>(select(follows_, octaves(to_float(abs(cluster.pad - expected_pad_) + 2)) - 4.0F, 0.0F),
                             off, off * off);
  }

  void code_time(const Cluster& given, Cluster& cluster) {
    y_ = (to_float(cluster.pad) - row_.middle) * row_.pad_step;
    if (any(age_ == 0)) path_.head_for(meeting_.dx, y_ - path_.y, age_ == 0);
    seen_ = path_.sighting(row_, meeting_, y_ - path_.y, meeting_.is_steep || age_ == 0);
    const Int ahead = truncate(limited(seen_.z, 500) * (1 / Path::z_per_time) + 65536.5F) - 65536;
    const Int expected = select(follows_, clamp(last_.time + ahead, 0, (1 << time_bits) - 1), start_time_);

    const Float miss = predict<Feature::time_miss>();
    const Int thin = 64 + step_of(miss, -2, 1, 8) * 4 + step_of(off_centre(expected), 0, 4, 4);
    const Int on_chain =
        select(is_one_bin_, thin, ones_where(is_poor_ || meeting_.is_steep) * 32 + step_of(miss, -2, 4, 32));
    const Int at_start = 96 + step_of(miss, 0, 2, 36) * 2 + ones_where(is_one_bin_);
    cluster.time =
        position<time_bits>(Context::time + select(follows_, on_chain, at_start), given.time, expected, is_one_bin_);
    const Float off = off_centre(cluster.time);
    learn<Feature::time_miss>(octaves(to_float(abs(cluster.time - expected) + 2)) - 4.0F, off, off * off);
  }

  void code_shape(const Cluster& given, Cluster& cluster) {
    const Float q = known_[Feature::q_tot], pad_off = known_[Feature::pad_miss + 1],
                time_off = known_[Feature::time_miss + 1];
    const Int kind = ones_where(is_poor_ || !follows_);
    const auto width = [&](int first, Float predicted, Float off, Int value, Mask is_thin) {
      const Int context = first + (kind * 2 + ones_where(off > 0.5F)) * 32 + step_of(predicted, -1, 14, 32);
      return size<3, 8>(context, value, 256, is_on_ && !is_thin);
    };
    cluster.sigma_pad = width(Context::sigma_pad, predict<Feature::sigma_pad>(), pad_off, given.sigma_pad, is_one_pad_);
    const Float across = octaves(to_float(cluster.sigma_pad + 8)) - 4.7F;
    learn<Feature::sigma_pad>(across, across * across, across * pad_off * pad_off, across * q);
    cluster.sigma_time =
        width(Context::sigma_time, predict<Feature::sigma_time>(), time_off, given.sigma_time, is_one_bin_);
    const Float along = octaves(to_float(cluster.sigma_time + 8)) - 4.7F;
    learn<Feature::sigma_time>(along, along * along, along * time_off * time_off, along * q, along * across);
    cluster.q_max =
        size<4, 16>(Context::q_max + ones_where(is_poor_) * 128 + step_of(predict<Feature::q_max>(), -2.5F, 16, 128),
                    given.q_max, 1024, is_on_);
    learn<Feature::q_max>(octaves(to_float(cluster.q_max + 1)) - 4.5F);
  }

  void remember(const Cluster& cluster) {
    const Float scattering = path_.scattering(seen_.arc);
    path_.take_z(seen_, to_float(cluster.time - last_.time) * Path::z_per_time, variance_z_, scattering);
    path_.take_offset(seen_, variance_y_, scattering);
    if (any(!follows_)) path_ = select_record(follows_, path_, Path::from(row_.x, y_));

    n_starts_ = select(follows_, 0, select(age_ == 0, min(n_starts_ + 1, 3), 0));
    age_ = select(follows_, min(age_ + 1, 15), 0);
    const Float rate = 1.0F / to_float(age_ + 1), careful = select(is_poor_, 0.25F * rate, rate);
    const auto blend = [&](Float& mean, Float value, Float share) {
      const Float before = select(follows_, mean, 0.0F);
      mean = before + share * (value - before);
    };
    last_q_ = known_[Feature::q_tot] - length_;
    blend(mean_q_, last_q_, rate);
    blend(mean_sigma_pad_, known_[Feature::sigma_pad], careful);
    blend(mean_sigma_time_, known_[Feature::sigma_time], careful);
    blend(mean_split_, one_if(has_bits(cluster.flags, 3)), 0.2F);
    blend(mean_pad_miss_, select(follows_, known_[Feature::pad_miss] - spread_y_ + 1.0F, 0.0F), 0.125F);
    blend(mean_time_miss_, select(follows_, known_[Feature::time_miss] - spread_z_ + 1.0F, 0.0F), 0.125F);
    mean_wait_ = select(follows_, mean_wait_, mean_wait_ + 0.25F * (known_[Feature::time_miss] - mean_wait_));
    start_time_ = select(follows_, start_time_, cluster.time);
    last_ = cluster;
  }

  static constexpr int first_outer_row = 63;

  const Coding& coding_;
  Coder& coder_;

  // Of the strand so far.
  Int start_line_ = 0, start_time_; // Of the latest chain's first cluster.
  Int run_ = 0, n_starts_ = 0;
  Float mean_wait_ = 0.0F;
  Cluster last_ = null_record<Cluster>();
  Int last_step_ = 0, last_kind_ = 0;
  Row row_{100.0F, 1.0F, 1.0F, 0.0F};

  // Of the chain so far.
  Int age_ = 0;
  Path path_ = Path::from(100.0F, 0.0F);
  Float mean_q_ = 0.0F, last_q_ = 0.0F, mean_split_ = 0.0F, mean_sigma_pad_ = 0.0F, mean_sigma_time_ = 0.0F;
  Float mean_pad_miss_ = 0.0F, mean_time_miss_ = 0.0F;

  // Of the entry in hand.
  Mask is_on_, follows_, is_unusual_, is_one_pad_, is_one_bin_, is_poor_;
  Meeting meeting_;
  Sighting seen_;
  Int expected_pad_;
  Float y_, length_, variance_y_, variance_z_, spread_y_, spread_z_;
  std::array<Float, Feature::count> known_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::compression
