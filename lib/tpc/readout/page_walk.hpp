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
  static constexpr int room = zs::max_samples_per_page + zs::max_block_samples + 2 * list_margin;
  /// For each sample: its string, above the first cell of its row (versions 1, 2), or the first channel of its FEC (3)
  /// or group (4).
  std::array<int, room> sources;
  /// For each sample: how far it is from that first one.
  std::array<std::uint8_t, room> steps;
  /// For each string: its time bin, and its first byte above its first sample.
  std::array<std::array<int, 2>, max_strings> strings;
  int n_samples;

  /// Of one version 4 block: the groups of eight channels that it names, and their masks.
  std::array<std::uint8_t, zs::max_block_samples / 8 + 18> groups, group_masks;
};

/// What a page may address: the endpoint's rows, and the FECs of the partition.
struct PageScope {
  int first_row;
  int n_rows;
  int n_fecs;
};

class PageWalk {
public:
  /// What `run` gives for a sound page; anything else is a `tpc::PageFault`.
  static constexpr auto sound = static_cast<tpc::PageFault>(0);

  PageWalk(PageContents& contents, const zs::PageLayout& page, const PageScope& scope, View<const int> rows)
      : contents_(&contents), page_(page), scope_(scope), rows_(rows), position_(page.begin),
        end_(page.end + page.rest_size) {}

  tpc::PageFault run() {
    for (int block = 0; block < page_.n_blocks && fault_ == sound; ++block) {
      if (page_.version == 4) {
        dense_block();
      } else if (page_.version == 3) {
        link_record();
      } else {
        row_block(block);
      }
    }
    if (!page_.lost_last_block) require(n_samples_ == page_.n_samples, tpc::PageFault::wrong_count);
    contents_->n_samples = fault_ == sound ? n_samples_ : 0;
    return fault_ == sound && page_.lost_last_block ? tpc::PageFault::lost_continuation : fault_;
  }

private:
  [[nodiscard]] int byte_at(int position) const { return contents_->bytes[position]; }
  int next_byte() { return byte_at(position_++); }
  int next_u16() {
    std::uint16_t value = 0;
    __builtin_memcpy(&value, &contents_->bytes[position_], sizeof value);
    position_ += 2;
    return value;
  }

  /// A FEC's channel masks, a byte for each group. They are read at once, so that no load waits for the listing's
  /// stores.
  struct Masks {
    std::uint64_t low, high;

    [[nodiscard]] int operator[](int group) const {
      return static_cast<std::uint8_t>((group < 8 ? low : high) >> (group % 8 * 8));
    }
  };

  [[nodiscard]] Masks masks_at(int position) const {
    Masks masks{};
    __builtin_memcpy(&masks, &contents_->bytes[position], sizeof masks);
    return masks;
  }

  void require(bool condition, tpc::PageFault otherwise) {
    if (!condition && fault_ == sound) fault_ = otherwise;
  }

  /// Whatever else looked wrong beyond the end was not the page's data, so this fault comes first.
  void require_inside() {
    if (position_ > end_) fault_ = tpc::PageFault::overrun;
  }

  /// Lists a sample for each set bit of `mask`, from this step on.
  void list(int mask, int first_step) {
    Lane::list_bits(&contents_->steps[n_samples_], mask, first_step);
    n_samples_ += std::popcount(static_cast<unsigned>(mask));
  }

  /// Gives the samples from `begin` on their source. Two batches are mostly enough, and cost less than a wrong branch.
  void set_source(int begin, int first) {
    const Int source = n_strings_ << Samples::cell_bits | first;
    do {
      Lane::store(&contents_->sources[begin], source, Lane::width);
      Lane::store(&contents_->sources[begin + Lane::width], source, Lane::width);
      begin += 2 * Lane::width;
    } while (begin < n_samples_);
  }

  /// Lists the samples of a group of eight channels, with a source of their own.
  void list_group(int mask, int first_channel) {
    const Int source = n_strings_ << Samples::cell_bits | first_channel;
    for (int i = 0; i < 8; i += Lane::width) Lane::store(&contents_->sources[n_samples_ + i], source, Lane::width);
    list(mask, 0);
  }

  /// Closes the string of the samples listed since the last. It starts here and takes `n_bytes`.
  void end_string(int time, int n_bytes) {
    if (n_samples_ > string_start_) {
      contents_->strings[n_strings_++] = {time, position_ << 16 | string_start_};
      require(time < int{tpc::n_time_bins}, tpc::PageFault::outside_frame);
    }
    string_start_ = n_samples_;
    position_ += n_bytes;
    require(n_samples_ <= page_.n_samples, tpc::PageFault::wrong_count);
    require_inside();
  }

  [[nodiscard]] int packed_bytes() const {
    return ((n_samples_ - string_start_) * zs::sample_bits(page_.version) + 7) >> 3;
  }
  [[nodiscard]] int time_of(int bc) const {
    static_assert(zs::bc_per_time_bin == 8);
    return (page_.first_bc + bc) >> 3;
  }

  /// Version 4: the FECs of one time bin, each with a mask of its groups of eight channels, then theirs.
  void dense_block() {
    constexpr int groups_per_fec = channels_per_fec / 8;
    const int head = next_u16();
    // The groups are lined up first, since a loop over each FEC's few would mostly end in a wrong branch.
    int n_groups = 0, highest_fec = 0;
    for (int entry = field(head, 0, 4); entry > 0; --entry) {
      const int first = next_byte();
      const int fec = field(first, 0, 5);
      const bool has_all_groups = field(first, 5, 1) != 0;
      const unsigned low = has_all_groups ? 0xFF : byte_at(position_), high = has_all_groups ? 3 : first >> 6;
      position_ += has_all_groups ? 0 : 1;
      highest_fec = max(highest_fec, fec);
      __builtin_memcpy(&contents_->group_masks[n_groups], &contents_->bytes[position_], 16);
      Lane::list_bits(&contents_->groups[n_groups], low, fec * groups_per_fec);
      Lane::list_bits(&contents_->groups[n_groups + std::popcount(low)], high, fec * groups_per_fec + 8);
      n_groups += std::popcount(high << 8U | low);
      position_ += std::popcount(high << 8U | low);
    }
    for (int i = 0; i < n_groups; ++i) list_group(contents_->group_masks[i], 8 * contents_->groups[i]);
    require(highest_fec < scope_.n_fecs, tpc::PageFault::bad_address);
    end_string(time_of(head >> 4), packed_bytes());
  }

  /// Version 3: one FEC in one time bin.
  void link_record() {
    const int fec = byte_at(position_ + 13);
    require(byte_at(position_ + 15) == zs::record_magic, tpc::PageFault::bad_header);
    require(fec < scope_.n_fecs, tpc::PageFault::bad_address);
    const Masks masks = masks_at(position_);
    position_ += 10;
    const int bc_and_words = next_u16();
    unroll<10>([&](auto group) { list(masks[group], 8 * group); });
    set_source(string_start_, fec * channels_per_fec);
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
      for (int i = 0; i < length && fault_ == sound; i += 8) list((1 << min(length - i, 8)) - 1, first_pad + i);
    }
    set_source(string_start_, row.first_cell());
  }

  PageContents* contents_;
  zs::PageLayout page_;
  PageScope scope_;
  View<const int> rows_;
  int position_;
  int end_;
  int n_samples_ = 0;
  int n_strings_ = 0;
  int string_start_ = 0;
  tpc::PageFault fault_ = sound;
};

} // namespace driftlane::DRIFTLANE_BACK_END::readout
