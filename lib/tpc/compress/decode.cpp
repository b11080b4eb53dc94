#include "tpc/compress/strand.hpp"
#include "tpc/compress/volume.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {
namespace {

struct Tables {
  View<const std::uint8_t> token_of_slot; ///< By context.
  View<const int> shares;
};

/// A rANS stream for each lane.
class Reader {
public:
  /// `next` and `end` are offsets in the body. The four bytes before any `end` can be read.
  Reader(const Tables& tables, View<std::uint8_t> body, Int next, Int end)
      : tables_(tables), body_(body), next_(next), end_(end) {
    refill(true);
    refill(true);
    state_ = max(state_, least_state);
  }

  [[nodiscard]] Mask has_ended() const { return state_ == least_state && next_ == end_; }

  Int token(Int context, Int /*value*/, Mask mask) {
    const Int slot = state_ & (n_slots - 1);
    const Int token = gather(tables_.token_of_slot, context << precision | slot),
              share = gather(tables_.shares, context * n_tokens + token);
    state_ = select(mask, (share >> 16) * (state_ >> precision) + (slot - field(share, 0, 16)), state_);
    refill(state_ < least_state);
    return select(mask, token, 0);
  }

  Int bits(Int n, Int /*value*/) {
    const Int value = (state_ & (n_slots - 1)) >> (precision - n);
    state_ = (state_ >> precision) << (precision - n) | low_bits(state_, precision - n);
    refill(state_ < least_state);
    return value;
  }

private:
  /// One read serves two calls.
  void refill(Mask mask) {
    is_read_due_ = !is_read_due_;
    if (is_read_due_) {
      const Int last = min(next_, end_ - 4);
      ahead_ = gather_word(body_, last);
      ahead_ = select(last < next_, ahead_ >> word_bits, ahead_);
    }
    state_ = select(mask, state_ << word_bits | field(ahead_, 0, word_bits), state_);
    ahead_ = select(mask, ahead_ >> word_bits, ahead_);
    next_ = next_ + select(mask, Int(2), 0);
  }

  Tables tables_;
  View<std::uint8_t> body_;
  Int next_, end_, state_ = 0, ahead_ = 0;
  bool is_read_due_ = false;
};

Buffer<std::uint8_t> tokens_of_slots(Executor& executor, const Buffer<int>& shares) {
  auto tokens = executor.allocate<std::uint8_t>(Context::count * n_slots);
  executor.for_each(Context::count, [shares = shares.view(), to = tokens.view()](int context) {
    for (int token = 0; token < n_tokens; ++token) {
      const int share = shares[context * n_tokens + token];
      std::uint8_t* const slots = (to + (context * n_slots + field(share, 0, 16))).batch(0, share >> 16);
      for (int i = 0; i < share >> 16; ++i) slots[i] = token;
    }
  });
  return tokens;
}

struct DecodeStrands {
  Coding coding;
  Tables tables;
  View<const std::uint8_t> bytes;
  View<const BlockJob> blocks;
  DecodedViews output;
  View<int> is_sound;

  void operator()(Lanes at) const {
    static_assert(strands_per_block % Lane::width == 0);
    const BlockJob block = blocks[at.first() / strands_per_block];
    // The header before it makes it safe to read back from any offset.
    const View body(const_cast<std::uint8_t*>(&bytes[block.body]));
    const int n_strands = (block.n_clusters + strand_length - 1) / strand_length;
    const Int strand = at.index() & (strands_per_block - 1);
    Int begin = 2 * n_strands, end = begin;
    for (int i = 0; i < n_strands; ++i) {
      const int size = 2 * (body[2 * i] | body[2 * i + 1] << 8);
      begin = begin + select(strand > i, Int(size), 0);
      end = end + select(strand >= i, Int(size), 0);
    }

    Reader reader(tables, body, begin, min(end, block.body_size));
    Strands strands(coding, reader);
    for (int step = 0; step < strand_length; ++step) {
      const Int index = strand * strand_length + step;
      const Mask is_on = index < block.n_clusters;
      if (!any(is_on)) break;
      const Entry entry = strands.code(null_record<Entry>(), is_on);
      scatter_record(output.clusters + block.first_cluster, index, Packed::of(entry.cluster), is_on);
      if (coding.manner.has_runs) scatter(output.runs + block.first_cluster, index, entry.run, is_on);
    }
    Shared::lower_to(is_sound, at.first() / strands_per_block, 0, strand < n_strands && !reader.has_ended());
  }
};

} // namespace

std::vector<int> decode_volume(Executor& executor, RowsView rows, const VolumeModel& model,
                               View<const std::uint8_t> bytes, const std::vector<BlockJob>& blocks,
                               const DecodedViews& output) {
  const auto weights = executor.upload(model.real_weights());
  const auto shares = executor.upload(model.shares());
  const auto tokens = tokens_of_slots(executor, shares);
  const auto jobs = executor.upload(blocks);
  const auto is_sound = executor.filled(jobs.size(), 1);
  executor.for_lanes(checked_count(blocks.size() * strands_per_block, "strands"),
                     DecodeStrands{{model.manner, rows, weights.view()},
                                   {tokens.view(), shares.view()},
                                   bytes,
                                   jobs.view(),
                                   output,
                                   is_sound.view()},
                     Work::heavy);
  return executor.download(is_sound);
}

} // namespace driftlane::DRIFTLANE_BACK_END::compression
