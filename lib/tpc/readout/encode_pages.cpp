// Lays a stream's samples out in pages, breaking them where O2 does.

#include "tpc/readout/encode.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

namespace driftlane::lib::zs {
namespace {

constexpr int largest_span = 255;

constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }
constexpr int bytes_for(int bits) { return (bits + 7) / 8; }
int count(Samples samples) { return static_cast<int>(samples.size()); }

Samples take(Samples& samples, std::size_t n) {
  const Samples taken = samples.first(n);
  samples = samples.subspan(n);
  return taken;
}

/// Takes the leading samples that agree in all the `keys`.
Samples take_same(Samples& samples, auto... keys) {
  const auto differs = [&](Sample s) { return ((std::invoke(keys, s) != std::invoke(keys, samples.front())) || ...); };
  return take(samples, std::ranges::find_if(samples, differs) - samples.begin());
}

/// Takes the leading samples that are on consecutive pads.
Samples take_run(Samples& samples) {
  std::size_t n = 1;
  while (n < samples.size() && samples[n].cell() == samples.front().cell() + n) ++n;
  return take(samples, n);
}

/// Up to a page of bytes, zero until they are written.
class Bytes {
public:
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] std::span<const std::byte> view() const { return std::span(bytes_).first(size_); }

  template <class T> void set(int offset, const T& value, int n_bytes = sizeof(T)) {
    std::memcpy(&bytes_[offset], &value, n_bytes);
  }
  void skip_to(int offset) { size_ = offset; }
  void put(std::uint64_t value, int n_bytes) {
    set(size_, value, n_bytes);
    size_ += n_bytes;
  }
  void put(std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, bytes_.begin() + size_);
    size_ += static_cast<int>(bytes.size());
  }
  void put_packed(Samples samples, int width) {
    std::uint32_t pending = 0;
    int n_pending = 0;
    for (const Sample sample : samples) {
      pending |= sample.value() << n_pending;
      for (n_pending += width; n_pending >= 8; n_pending -= 8, pending >>= 8) put(pending, 1);
    }
    if (n_pending > 0) put(pending, 1);
  }
  void clear() {
    std::fill_n(bytes_.begin(), size_, std::byte{});
    size_ = 0;
  }

private:
  std::array<std::byte, page_size> bytes_{};
  int size_ = 0;
};

/// A FEC's 80 channels, a bit each.
using ChannelMask = std::array<std::uint8_t, 10>;

ChannelMask mask_of(Samples fec) {
  ChannelMask mask{};
  for (const Sample sample : fec) mask[sample.place() / 8] |= 1 << sample.place() % 8;
  return mask;
}

// Versions 1 and 2

/// How many of the samples go into the next page.
std::size_t fit_by_row(Samples samples, int width) {
  constexpr int run_header = 2;
  constexpr int row_header = 3; // The row's offset, or for a block's first row the mask, and the number of runs.
  constexpr int o2_row_margin = 2;
  const int first_time = samples.front().time();
  int size = rdh_size + short_header_size; // Less the samples of the last row, which are `open_bits`.
  int open_bits = 0;
  int time = first_time - 1, row = -1;

  std::size_t n = 0;
  while (!samples.empty() && samples.front().time() - first_time < largest_span) {
    const Samples run = take_run(samples);
    int free_bits = 0;
    if (run.front().time() != time) {
      const int empty_blocks = run.front().time() - time - 1;
      size = round_up(size + bytes_for(open_bits), 2) + 2 * empty_blocks + row_header + run_header;
      open_bits = 0;
      free_bits = 8 * (page_size - size);
    } else if (run.front().group() != row) {
      // O2 tests with a margin here, but without the fill bits of the row before.
      free_bits = 8 * (page_size - size - row_header - run_header - o2_row_margin) - open_bits;
      size += bytes_for(open_bits) + row_header + run_header;
      open_bits = 0;
    } else {
      size += run_header;
      free_bits = 8 * (page_size - size) - open_bits;
    }
    if (count(run) * width > free_bits) return n + std::max(free_bits, 0) / width;
    n += run.size();
    open_bits += count(run) * width;
    time = run.front().time();
    row = run.front().group();
  }
  return n;
}

void put_row(Bytes& page, Samples row, int width) {
  const int start = page.size();
  page.skip_to(start + 1);
  std::uint8_t n_runs = 0;
  for (Samples rest = row; !rest.empty(); ++n_runs) {
    page.put(take_run(rest).front().place(), 1);
    page.put(row.size() - rest.size(), 1);
  }
  page.set(start, n_runs);
  page.put_packed(row, width);
}

void put_row_block(Bytes& page, Samples block, int endpoint, int width) {
  unsigned rows = 0;
  for (const Sample sample : block) rows |= 1U << sample.group();
  const int start = page.size();
  page.put(rows | endpoint << 15, 2);
  page.skip_to(start + 2 * std::popcount(rows));
  for (int i = 0; !block.empty(); ++i) {
    if (i > 0) page.set(start + 2 * i, static_cast<std::uint16_t>(page.size()));
    put_row(page, take_same(block, &Sample::group), width);
  }
}

/// Fills a page from the front of `samples`.
void fill_by_row(Bytes& page, const Stream& stream, ZsHeader header, Samples& samples) {
  const int width = sample_bits(stream.version);
  Samples rest = take(samples, fit_by_row(samples, width));
  header.span = rest.back().time() - rest.front().time() + 1;
  header.time_offset = rest.front().bc();
  header.n_samples = rest.size();
  page.set(rdh_size, header, short_header_size);
  page.skip_to(rdh_size + short_header_size);
  for (int next_time = rest.front().time(); !rest.empty();) {
    const Samples block = take_same(rest, &Sample::time);
    page.skip_to(round_up(page.size(), 2) + 2 * (block.front().time() - next_time));
    put_row_block(page, block, stream.endpoint, width);
    next_time = block.front().time() + 1;
  }
}

// Version 3

/// Fills a page from the front of `samples`.
void fill_by_link(Bytes& page, ZsHeader header, Samples& samples) {
  constexpr int word_size = 16;
  constexpr int samples_per_half_word = 5;
  const int first_time = samples.front().time();
  header.time_offset = samples.front().bc();
  page.skip_to(rdh_size + long_header_size);
  for (Samples rest = samples; !rest.empty(); samples = rest) {
    Samples record = take_same(rest, &Sample::time, &Sample::group);
    const int span = record.front().time() - first_time;
    const int n_words = (count(record) - 1) / (2 * samples_per_half_word) + 1;
    const int end = page.size() + word_size * (1 + n_words);
    if (span > largest_span || end > page_size) break;

    header.span = span;
    header.n_samples += record.size();
    ++header.n_blocks;
    const ChannelMask mask = mask_of(record);
    page.put(std::as_bytes(std::span(mask)));
    page.put(span * bc_per_time_bin | n_words << 12, 2);
    page.put(record.front().group() << 8 | std::uint32_t{record_magic} << 24, 4);
    while (!record.empty()) {
      page.put_packed(take(record, std::min(count(record), samples_per_half_word)), sample_bits(3));
      page.skip_to(round_up(page.size(), word_size / 2));
    }
    page.skip_to(end);
  }
  page.set(rdh_size, header);
}

// Version 4

void put_dense_block(Bytes& bytes, Samples block) {
  constexpr unsigned all_groups = 0x3FF;
  constexpr int has_all_groups = 1 << 5;
  bytes.skip_to(2);
  int n_fecs = 0;
  for (Samples rest = block; !rest.empty(); ++n_fecs) {
    const Samples fec = take_same(rest, &Sample::group);
    unsigned groups = 0;
    for (const Sample sample : fec) groups |= 1U << sample.place() / 8;
    if (groups == all_groups) {
      bytes.put(fec.front().group() | has_all_groups, 1);
    } else {
      bytes.put(fec.front().group() | groups >> 8 << 6, 1);
      bytes.put(groups, 1);
    }
    for (const std::uint8_t channels : mask_of(fec)) {
      if (channels != 0) bytes.put(channels, 1);
    }
  }
  bytes.set(0, static_cast<std::uint16_t>(n_fecs | block.front().bc() << 4));
  bytes.put_packed(block, sample_bits(4));
}

// Pages

class StreamWriter {
public:
  StreamWriter(std::vector<std::byte>& pages, const Stream& stream) : pages_(pages), stream_(stream) {}

  void write_empty_first_hbf() {
    page_.skip_to(rdh_size);
    close_page(0, true);
  }

  void write_hbf(Samples samples) {
    const int hbf = samples.front().hbf();
    if (stream_.version == 4) {
      write_dense_hbf(hbf, samples);
      return;
    }
    while (!samples.empty()) {
      if (stream_.version == 3) {
        fill_by_link(page_, blank_header(), samples);
      } else {
        fill_by_row(page_, stream_, blank_header(), samples);
      }
      page_.skip_to(samples.empty() ? round_up(page_.size(), 16) : page_size);
      close_page(hbf, samples.empty());
    }
  }

private:
  [[nodiscard]] ZsHeader blank_header() const {
    return {.version = static_cast<std::uint8_t>(stream_.version),
            .cru = static_cast<std::uint16_t>(stream_.cru),
            .magic = header_magic};
  }

  void write_dense_hbf(int hbf, Samples samples) {
    constexpr int payload_end = page_size - long_header_size;
    std::span<const std::byte> rest; // Of a block that broke off at the end of a page.
    int time_offset = 0;
    for (bool is_last = false; !is_last;) {
      page_.skip_to(rdh_size);
      page_.put(std::exchange(rest, {}));
      ZsHeader header = blank_header();
      header.data_offset = page_.size();
      int span = 0;
      while (!samples.empty() && page_.size() < payload_end) {
        const Samples block = take_same(samples, &Sample::time);
        if (header.n_blocks++ == 0) time_offset = block.front().bc();
        header.n_samples += block.size();
        span = (block.front().bc() - time_offset) / bc_per_time_bin;
        block_.clear();
        put_dense_block(block_, block);
        const int n_fitting = std::min(block_.size(), payload_end - page_.size());
        page_.put(block_.view().first(n_fitting));
        rest = block_.view().subspan(n_fitting);
      }
      const int end_with_trigger = round_up(page_.size(), 32) + trigger_word_size;
      is_last = end_with_trigger <= payload_end;
      header.time_offset = time_offset;
      header.span = span % 256;
      header.flags = (is_last ? has_trigger_word : 0) | (span > largest_span ? span_above_255 : 0) |
                     (rest.empty() ? 0 : continues_on_next_page);
      page_.skip_to(is_last ? end_with_trigger : payload_end);
      page_.put(std::as_bytes(std::span(&header, 1)));
      close_page(hbf, is_last);
    }
  }

  void close_page(int hbf, bool is_last) {
    constexpr std::uint8_t tpc_source_id = 3;
    constexpr std::uint32_t orbit_and_heartbeat = 0b11;
    constexpr std::uint32_t start_of_frame = 1 << 11;
    const int link = fee_link_of(stream_.version);
    const auto size = static_cast<std::uint16_t>(page_.size());
    page_.set(0, RawDataHeader{.version = 7,
                               .header_size = rdh_size,
                               .fee_id = static_cast<std::uint16_t>(link | stream_.endpoint << 6 | stream_.cru << 7),
                               .source_id = tpc_source_id,
                               .offset_to_next = size,
                               .memory_size = size,
                               .link = static_cast<std::uint8_t>(link),
                               .packet_counter = packet_counter_++,
                               .cru_and_endpoint = static_cast<std::uint16_t>(stream_.cru | stream_.endpoint << 12),
                               .orbit = stream_.first_orbit + hbf,
                               .trigger_bits = orbit_and_heartbeat | (hbf == 0 ? start_of_frame : 0),
                               .page_counter = page_counter_++,
                               .stop = static_cast<std::uint8_t>(is_last),
                               .detector_field = zero_suppressed});
    if (is_last) page_counter_ = 0;
    const auto bytes = page_.view();
    pages_.insert(pages_.end(), bytes.begin(), bytes.end());
    page_.clear();
  }

  std::vector<std::byte>& pages_;
  Stream stream_;
  Bytes page_;
  Bytes block_;
  std::uint8_t packet_counter_ = 0;
  std::uint16_t page_counter_ = 0;
};

} // namespace

void append_pages(std::vector<std::byte>& pages, const Stream& stream, Samples samples) {
  StreamWriter writer(pages, stream);
  // A reader takes the frame's first orbit from the pages, so every stream starts there.
  if (samples.empty() || samples.front().hbf() > 0) writer.write_empty_first_hbf();
  while (!samples.empty()) writer.write_hbf(take_same(samples, &Sample::hbf));
}

} // namespace driftlane::lib::zs
