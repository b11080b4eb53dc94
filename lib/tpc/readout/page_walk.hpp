#pragma once

// The serial part of decoding: the walk through one page's headers. It says where every sample is and
// what it belongs to, and leaves the samples themselves to lanes.

#include "tpc/readout/format.hpp"
#include "tpc/readout/page_index.hpp"
#include "tpc/readout/samples.hpp"

namespace driftlane::DRIFTLANE_BACK_END::readout {

/// A page, and what the walk finds in it. A *string* is a series of packed samples of one time bin.
struct PageContents {
  static constexpr int max_strings = 2560; // Each takes at least four bytes.

  /// The payload and the rest of its last block. The room after them spares a bounds check on every byte.
  std::array<std::uint8_t, zs::page_size + 2 * zs::max_block_bytes + 4> bytes;
  /// For each sample: its string in the high half, and its address in the low one.
  std::array<int, zs::max_samples_per_page + zs::max_block_samples + list_margin> sources;
  decltype(sources) bits; ///< Where each sample starts; lanes work that out.
  /// For each string: its time bin, and its first byte above its first sample.
  std::array<int, max_strings + list_margin> times, starts;
  int n_samples;

  /// Versions 3 and 4 name groups of eight channels, each with a mask. A group has its string in the high half, and its
  /// first channel in the low one.
  static constexpr int max_groups = zs::page_size + 2 * zs::max_block_bytes + 2 * list_margin;
  std::array<int, max_groups> groups;
  std::array<std::uint8_t, max_groups> masks;
  std::array<int, max_groups> wide_masks; ///< For version 3, which writes them in batches.
};

/// What a region's channels and cells become in a sample's source. A channel's is less the first channel of its group.
struct Addresses {
  View<const int> of_channel, of_cell;
};

/// The verdict on a page that has no fault.
inline constexpr auto sound = static_cast<tpc::PageFault>(0);

/// What a page may address: the endpoint's rows, and the FECs of the partition.
struct PageScope {
  int first_row;
  int n_rows;
  int n_fecs;
};

/// `Version` 2 stands for 1 too.
template <int Version> class PageWalk {
public:
  PageWalk(PageContents& contents, const zs::PageLayout& page, const PageScope& scope, const PadTables::Views& pads,
           const Addresses& addresses)
      : contents_(&contents), page_(page), scope_(scope), rows_(pads.rows), group_starts_(pads.group_starts),
        addresses_(addresses), position_(page.begin), end_(page.end + page.rest_size) {}

  /// It asks for the `next` page on its way, since it has to wait for its own steps anyway.
  tpc::PageFault run(View<const std::uint8_t> next) {
    for (int block = 0; block < page_.n_blocks && fault_ == sound; ++block) {
      Lane::prefetch(next.data() + position_);
      if constexpr (Version == 4) {
        dense_block();
      } else if constexpr (Version == 3) {
        link_record();
      } else {
        row_block(block);
      }
    }
    if (!page_.lost_last_block) require(n_samples_ == page_.n_samples, tpc::PageFault::wrong_count);
    if (fault_ == sound) list_groups();
    contents_->n_samples = fault_ == sound ? n_samples_ : 0;
    return fault_ == sound && page_.lost_last_block ? tpc::PageFault::lost_continuation : fault_;
  }

private:
  static constexpr int groups_per_fec = channels_per_fec / 8;

  [[nodiscard]] int byte_at(std::int64_t position) const { return contents_->bytes[position]; }
  int next_byte() { return byte_at(position_++); }
  int next_u16() {
    std::uint16_t value = 0;
    __builtin_memcpy(&value, &contents_->bytes[position_], sizeof value);
    position_ += 2;
    return value;
  }

  /// The channels that the next `n` masks of a FEC name.
  [[nodiscard]] int count_channels(int n) const {
    std::array<std::uint64_t, 2> masks;
    __builtin_memcpy(masks.data(), &contents_->bytes[position_], sizeof masks);
    const int n_low = min(n, 8), half_shift = 32 - 4 * n_low;
    return std::popcount(masks[0] << half_shift << half_shift) +
           std::popcount(masks[1] & ((1U << 8 * (n - n_low)) - 1));
  }

  void require(bool condition, tpc::PageFault otherwise) {
    if (!condition && fault_ == sound) fault_ = otherwise;
  }

  /// Whatever else looked wrong beyond the end was not the page's data, so this fault comes first.
  void require_inside() {
    if (position_ > end_) fault_ = tpc::PageFault::overrun;
  }

  [[nodiscard]] int string_tag() const { return n_strings_ << 16; }

  /// One loop over the whole page, since a loop over each string's few groups would mostly end in a wrong branch.
  void list_groups() const {
    int* source = contents_->sources.data();
    const View<const int> addresses = addresses_.of_channel;
    const PageContents& contents = *contents_;
    for (std::int64_t i = 0, n = n_groups_; i < n; ++i) {
      const unsigned mask = Version == 3 ? contents.wide_masks[i] : contents.masks[i];
      std::uint16_t first_channel = 0; // Loaded apart, so that the whole word can go straight into a batch.
      __builtin_memcpy(&first_channel, &contents.groups[i], sizeof first_channel);
      Lane::list_by_bits(source, addresses.batch(first_channel, 8), mask, contents.groups[i]);
      source += std::popcount(mask);
    }
  }

  /// Closes the string of the samples listed since the last. It starts here and takes `n_bytes`.
  void end_string(int time, int n_bytes) {
    if (n_samples_ > string_start_) {
      contents_->times[n_strings_] = time;
      contents_->starts[n_strings_++] = static_cast<int>(position_) << 16 | string_start_;
      require(time < int{tpc::n_time_bins}, tpc::PageFault::outside_frame);
    }
    string_start_ = n_samples_;
    position_ += n_bytes;
    require(n_samples_ <= page_.n_samples, tpc::PageFault::wrong_count);
    require_inside();
  }

  [[nodiscard]] int packed_bytes() const {
    return ((n_samples_ - string_start_) * zs::sample_bits(Version == 2 ? page_.version : Version) + 7) >> 3;
  }
  [[nodiscard]] int time_of(int bc) const {
    static_assert(zs::bc_per_time_bin == 8);
    return (page_.first_bc + bc) >> 3;
  }

  /// Version 4: the FECs of one time bin, each with a mask of its groups of eight channels, then theirs.
  void dense_block() {
    const int head = next_u16();
    int highest_fec = 0;
    for (int entry = field(head, 0, 4); entry > 0; --entry) {
      const int first = next_byte();
      const int fec = field(first, 0, 5);
      const unsigned all = first << 26 >> 31; // Then no byte names the first eight.
      const unsigned low = (byte_at(position_) | all) & 0xFFU, high = (first >> 6 | all) & 3U;
      position_ += all + 1;
      const unsigned n_low = std::popcount(low), n = n_low + std::popcount(high);
      highest_fec = max(highest_fec, fec);
      __builtin_memcpy(&contents_->masks[n_groups_], &contents_->bytes[position_], 16);
      const int* const numbers = group_starts_.batch(fec * groups_per_fec, 16);
      Lane::list_by_bits(&contents_->groups[n_groups_], numbers, low, string_tag());
      Lane::list_by_bits(&contents_->groups[n_groups_ + n_low], numbers + 8, high, string_tag());
      n_samples_ += count_channels(n);
      n_groups_ += n;
      position_ += n;
    }
    require(highest_fec < scope_.n_fecs, tpc::PageFault::bad_address);
    end_string(time_of(head >> 4), packed_bytes());
  }

  /// Version 3: one FEC in one time bin.
  void link_record() {
    const int fec = byte_at(position_ + 13);
    require(byte_at(position_ + 15) == zs::record_magic, tpc::PageFault::bad_header);
    require(fec < scope_.n_fecs, tpc::PageFault::bad_address);
    n_samples_ += count_channels(groups_per_fec);
    unroll<(groups_per_fec - 1) / Lane::width + 1>([&](auto batch) {
      const Int group = Lane::iota() + batch * Lane::width;
      const Int mask = Lane::load(&contents_->bytes[position_ + batch * Lane::width], Lane::width);
      const Mask is_named = mask > 0 && group < groups_per_fec;
      Lane::store_compressed(&contents_->groups[n_groups_], group * 8 + (string_tag() + fec * channels_per_fec),
                             is_named);
      Lane::store_compressed(&contents_->wide_masks[n_groups_], mask, is_named);
      n_groups_ += count(is_named);
    });
    position_ += groups_per_fec;
    const int bc_and_words = next_u16();
    const int n_words = bc_and_words >> 12;
    position_ += 4;
    require(static_cast<unsigned>(10 * n_words - (n_samples_ - string_start_)) < 10, tpc::PageFault::wrong_count);
    end_string(time_of(field(bc_and_words, 0, 12)), 16 * n_words);
  }

  /// Versions 1 and 2: the rows of one time bin.
  void row_block(int block) {
    position_ += position_ % 2;
    unsigned present = field(next_u16(), 0, 15);
    require(present >> scope_.n_rows == 0, tpc::PageFault::bad_address);
    position_ +=
        2 * max(std::popcount(present) - 1, 0); // The records follow each other, so their offsets say nothing new.
    require_inside();
    for (; present != 0 && fault_ == sound; present &= present - 1) {
      row_record(PadTables::Row<int>{rows_[scope_.first_row + std::countr_zero(present)]});
      end_string(time_of(0) + block, packed_bytes());
    }
  }

  void row_record(const PadTables::Row<int>& row) {
    for (int run = next_byte(); run > 0 && fault_ == sound; --run) {
      const int first_pad = next_byte();
      const int length = next_byte() - (n_samples_ - string_start_);
      require(length >= 0 && first_pad + length <= row.n_pads(), tpc::PageFault::bad_address);
      if (fault_ != sound) return;
      sweep(0, length, [&](Lanes at) {
        at.whole().store(View(contents_->sources) + n_samples_,
                         at.whole().load(addresses_.of_cell + row.first_cell() + first_pad) + string_tag());
      });
      n_samples_ += length;
    }
  }

  PageContents* contents_;
  zs::PageLayout page_;
  PageScope scope_;
  View<const int> rows_, group_starts_;
  Addresses addresses_;
  std::int64_t position_; // As wide as an address: each step of the walk waits for it.
  int end_;
  int n_samples_ = 0;
  std::int64_t n_groups_ = 0;
  int n_strings_ = 0;
  int string_start_ = 0;
  tpc::PageFault fault_ = sound;
};

} // namespace driftlane::DRIFTLANE_BACK_END::readout
