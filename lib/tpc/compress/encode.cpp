// rANS codes backwards, and its tables need the counts. So the model first writes its tokens to a tape.

#include "tpc/compress/strand.hpp"
#include "tpc/compress/volume.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {
namespace {

constexpr int n_cells = Context::count * n_tokens;

/// The entries of a volume.
struct Source {
  PackedView clusters;
  View<const int> runs;
  int size;

  [[nodiscard]] int n_strands() const { return (size + strand_length - 1) / strand_length; }

  /// Codes so many steps of each lane's strand, and calls `visit(step, mask)` after each.
  template <class Coder, class Visitor>
  void code(Strands<Coder>& strands, bool has_runs, Int strand, Mask mask, int n_steps, const Visitor& visit) const {
    for (int step = 0; step < n_steps; ++step) {
      const Mask is_on = mask && strand * strand_length + step < size;
      if (!any(is_on)) break;
      const Int index = select(is_on, strand * strand_length + step, 0);
      auto packed = gather_record<Packed>(clusters, index);
      const Int follows = step > 0 ? packed.time & Sequence::follows : Int(0);
      packed.time = field(packed.time, 0, time_bits);
      strands.code({packed.unpacked(), follows, has_runs ? gather(runs, index) : Int(0)}, is_on);
      visit(step, is_on);
    }
  }
};

struct NoCoder {
  static Int token(Int /*context*/, Int value, Mask mask) { return select(mask, value, 0); }
  static Int bits(Int n, Int value) { return low_bits(value, n); }
};

/// The features of the first clusters of some strands.
std::vector<Sample> take_samples(Executor& executor, const Source& source, const Coding& coding) {
  constexpr int most_strands = 96, n_steps = 128;
  const int n = min(source.n_strands(), most_strands);
  const auto samples = executor.allocate<Sample>(n * n_steps);
  executor.for_each(n * n_steps, [to = samples.view()](int i) { to[i][0] = -1; });
  executor.for_lanes(
      n,
      [=, to = samples.view(), stride = source.n_strands() / max(n, 1)](Lanes at) {
        NoCoder coder;
        Strands strands(coding, coder);
        source.code(strands, false, at.safe_index() * stride, at.active(), n_steps, [&](int step, Mask is_on) {
          std::array<Float, Feature::count + 1> sample{to_float(strands.group())};
          unroll<Feature::count>([&](auto i) { sample[i + 1] = strands.features()[i]; });
          // The first group is by far the largest.
          scatter(to, at.index() * n_steps + step, sample, is_on && (strands.group() > 0 || Mask(step % 2 == 0)));
        });
      },
      Work::heavy);
  return executor.download(samples);
}

/// Each code is a context's cell, or for plain bits minus their share of the slots.
struct Tape {
  static constexpr int codes_per_strand = strand_length * most_codes;
  static constexpr int nothing = -(n_slots << 16);

  View<int> codes; ///< A batch's lanes side by side.
  int size = 0;

  static Tape of(View<int> all, Lanes at, int size) {
    return {all + std::int64_t{at.first()} * codes_per_strand, size};
  }
  static Lanes place(int i) { return {i * Lane::width, Lane::width}; }

  Int token(Int context, Int value, Mask mask) {
    place(size++).store(codes, select(mask, context * n_tokens + value, nothing));
    return select(mask, value, 0);
  }
  Int bits(Int n, Int value) {
    place(size++).store(codes, -(n_slots << 16 >> n | low_bits(value, n) << (precision - n)));
    return low_bits(value, n);
  }
};

struct Tapes {
  Buffer<int> codes, sizes;
};

Tapes record(Executor& executor, const Source& source, const Coding& coding) {
  const int n = source.n_strands(),
            in_whole_blocks = (n + strands_per_block - 1) / strands_per_block * strands_per_block;
  Tapes tapes{executor.allocate<int>(in_whole_blocks * Tape::codes_per_strand), executor.allocate<int>(n)};
  executor.for_lanes(
      n,
      [=, codes = tapes.codes.view(), sizes = tapes.sizes.view()](Lanes at) {
        Tape tape = Tape::of(codes, at, 0);
        Strands strands(coding, tape);
        source.code(strands, coding.manner.has_runs, at.safe_index(), at.active(), strand_length, [](int, Mask) {});
        at.store(sizes, tape.size);
      },
      Work::heavy);
  return tapes;
}

std::vector<int> count_tokens(Executor& executor, const Tapes& tapes) {
  const int n = tapes.sizes.size();
  Buffer<int> counts;
  executor.with_cells([&]<class Cells>(Cells) {
    constexpr int n_copies = std::same_as<Cells, PlainCells> ? 1 : 8; // So that threads seldom meet.
    counts = executor.filled(n_copies * n_cells, 0);
    executor.for_lanes(
        n,
        [=, codes = tapes.codes.view(), sizes = tapes.sizes.view(), counts = counts.view()](Lanes at) {
          const Tape tape = Tape::of(codes, at, sizes[at.first()]);
          const View<int> own = counts + at.first() * n_copies / n * n_cells;
          for (int i = 0; i < tape.size; ++i) {
            const Int code = Tape::place(i).load(tape.codes);
            Scatters<Cells>::add(own, code, 1, code >= 0);
          }
        },
        Work::heavy);
    executor.for_lanes(n_copies > 1 ? n_cells : 0, [=, counts = counts.view()](Lanes at) {
      Int sum = 0;
      for (int copy = 0; copy < n_copies; ++copy) sum = sum + at.load(counts + copy * n_cells);
      at.store(counts, sum);
    });
  });
  counts.shrink_to(n_cells);
  return executor.download(counts);
}

struct Streams {
  /// A code takes 12 bits at most.
  static constexpr int most_words = Tape::codes_per_strand * precision / word_bits + 4;

  Buffer<std::uint16_t> words; ///< Each strand's end where its room does.
  Buffer<int> sizes;
};

Streams write_streams(Executor& executor, const Tapes& tapes, const Buffer<int>& shares) {
  const int n = tapes.sizes.size();
  Streams streams{executor.allocate<std::uint16_t>(n * Streams::most_words), executor.allocate<int>(n + 1)};
  executor.for_lanes(
      n,
      [codes = tapes.codes.view(), n_codes = tapes.sizes.view(), shares = shares.view(), words = streams.words.view(),
       sizes = streams.sizes.view()](Lanes at) {
        const Tape tape = Tape::of(codes, at, n_codes[at.first()]);
        const Int end = (at.index() + 1) * Streams::most_words;
        Int state = least_state, next = end;
        const auto shift_out = [&](Mask mask) {
          scatter(words, next - 1, state, at.active()); // To write in vain costs less than to choose.
          next = next - ones_where(mask);
          state = select(mask, state >> word_bits, state);
        };
        for (int i = tape.size - 1; i >= 0; --i) {
          const Int code = Tape::place(i).load(tape.codes);
          const Int share = any(code >= 0) ? select(code < 0, -code, gather(shares, max(code, 0))) : -code,
                    size = share >> 16;
          const Float per_size = 1.0F / to_float(size);
          shift_out((state >> (31 - precision)) >= size);
          Int quotient = truncate(fma(to_float(state), per_size, -0.25F)); // It may be one too low.
          quotient = quotient + ones_where(state - quotient * size >= size);
          state = state + field(share, 0, 16) + quotient * (n_slots - size);
        }
        shift_out(at.active());
        shift_out(at.active());
        at.store(sizes, end - next);
      },
      Work::heavy);
  return streams;
}

/// A body has the number of words of each strand, and then the words.
std::vector<std::vector<std::uint8_t>> bodies_of(Executor& executor, const Streams& streams) {
  const int n = streams.sizes.size() - 1;
  const auto joined = executor.allocate<std::uint16_t>(scan(executor, streams.sizes.view(), n).value());
  executor.for_warps(
      n, [begin = streams.sizes.view(), from = streams.words.view(), to = joined.view()](const Warp& warp, int strand) {
        const int size = begin[strand + 1] - begin[strand];
        warp.copy((to + begin[strand]).bytes(), (from + ((strand + 1) * Streams::most_words - size)).bytes(), 2 * size);
      });
  const std::vector<int> begin = executor.download(streams.sizes);
  const std::vector<std::uint16_t> words = executor.download(joined);
  std::vector<std::vector<std::uint8_t>> bodies;
  for (int first = 0; first < n; first += strands_per_block) {
    const int end = min(first + strands_per_block, n);
    std::vector<std::uint8_t>& body = bodies.emplace_back();
    for (int strand = first; strand < end; ++strand) {
      const int size = begin[strand + 1] - begin[strand];
      body.insert(body.end(), {static_cast<std::uint8_t>(size), static_cast<std::uint8_t>(size >> 8)});
    }
    const auto bytes_at = [&](int strand) {
      return reinterpret_cast<const std::uint8_t*>(words.data() + begin[strand]);
    };
    body.insert(body.end(), bytes_at(first), bytes_at(end));
  }
  return bodies;
}

} // namespace

CodedVolume encode_volume(Executor& executor, RowsView rows, const Sequence& sequence, int first, int n,
                          const Manner& manner) {
  const Source source{sequence.clusters.view() + first, sequence.runs.view() + (manner.has_runs ? first : 0), n};
  VolumeModel model{manner};
  auto weights = executor.upload(model.real_weights());
  model.fit_weights(take_samples(executor, source, {manner, rows, weights.view()}));
  weights = executor.upload(model.real_weights());
  const Tapes tapes = record(executor, source, {manner, rows, weights.view()});
  model.take_counts(count_tokens(executor, tapes));
  return {model.stored(), bodies_of(executor, write_streams(executor, tapes, executor.upload(model.shares())))};
}

} // namespace driftlane::DRIFTLANE_BACK_END::compression
