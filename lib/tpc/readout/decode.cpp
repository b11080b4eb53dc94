#include "tpc/readout/decode.hpp"

#include "tpc/readout/page_walk.hpp"

namespace driftlane::DRIFTLANE_BACK_END::readout {
namespace {

struct PageJob {
  zs::PageLayout layout;
  PageScope scope;
  View<const std::uint8_t> bytes;
  int first_sample; ///< The headers' counts place every page's samples beforehand.
};

/// Where decoded samples go: on to the cluster finder.
struct SampleSink {
  Samples::Views to;

  void put_time(Lanes at, int cru, Int time) const { at.store(to.stamp, Samples::make_stamp(cru, time)); }
  /// `address` is a channel in versions 3 and 4, and a cell in the others.
  void put_signal(Lanes at, const PadTables::Views& pads, const zs::PageLayout& page, Int address, Int charge) const {
    const Int cell =
        page.version > 2 ? gather(pads.cell_of_channel + page.cru % tpc::n_regions * max_channels, address) : address;
    at.store(to.signal, Samples::make_signal(cell, charge));
  }
  void put_void(Lanes at) const {
    at.store(to.stamp, Samples::void_stamp);
    at.store(to.signal, 0);
  }
};

/// Or straight into a table, whose writing then overlaps the decoding.
struct DigitSink {
  DigitViews<> to;

  void put_time(Lanes at, int cru, Int time) const {
    at.store(to.sector, cru / tpc::n_regions);
    at.store(to.time, time);
  }
  void put_signal(Lanes at, const PadTables::Views& pads, const zs::PageLayout& page, Int address, Int charge) const {
    const int region = page.cru % tpc::n_regions;
    const PadTables::Cell place{gather(
        page.version > 2 ? pads.channels + region * max_channels : pads.cells + region * cells_per_region, address)};
    at.store(to.row, place.row());
    at.store(to.pad, place.pad());
    at.store(to.adc, Samples::adc(Samples::make_signal(0, charge)));
  }
  void put_void(Lanes at) const { at.store(to.sector, tpc::n_sectors); }
};

/// A tile is a page.
template <class Sink> struct DecodePage {
  using Scratch = PageContents;

  View<const PageJob> jobs;
  int n_jobs;
  PadTables::Views pads;
  Sink sink;
  View<tpc::PageFault> faults;

  void operator()(const Team& team, PageContents& contents, int number) const {
    const PageJob job = jobs[number];
    const zs::PageLayout& page = job.layout;
    team.copy(contents.bytes, job.bytes, page.end);
    if (page.rest_size > 0)
      team.copy(View(contents.bytes) + page.end, jobs[number + 1].bytes + zs::rdh_size, page.rest_size);
    team.once([&] { faults[number] = PageWalk(contents, page, job.scope, pads.rows).run(); });

    const auto next_page = jobs[min(number + 1, n_jobs - 1)].bytes;
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) { locate(at, contents, job); });
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) {
      at.prefetch(next_page, 8, zs::page_size);
      unpack(at, contents, job);
    });
    team.for_lanes(contents.n_samples, page.n_samples, [&](Lanes at) { sink.put_void(at.shifted(job.first_sample)); });
  }

  /// Gives each sample its time, and replaces the string in its source by the bit at which it starts.
  void locate(Lanes at, PageContents& contents, const PageJob& job) const {
    const Int source =
        select(at.active(), at.whole().load(View(contents.sources)) + at.whole().load(View(contents.steps)), 0);
    const auto [time, start] = gather(View(contents.strings), source >> Samples::cell_bits);
    const Int number = at.index() - field(start, 0, 16);
    Int bit = (start >> 16) * 8 + number * zs::sample_bits(job.layout.version);
    // In version 3, five samples take 64 bits. Times 205 / 1024 is a fifth of a small number.
    if (job.layout.version == 3) bit = bit + ((number * 205) >> 10) * 4;
    sink.put_time(at.shifted(job.first_sample), job.layout.cru, time);
    at.whole().store(View(contents.sources), select(at.active(), bit << Samples::cell_bits | Samples::cell(source), 0));
  }

  void unpack(Lanes at, PageContents& contents, const PageJob& job) const {
    const zs::PageLayout& page = job.layout;
    const Int source = at.whole().load(View(contents.sources)), bit = source >> Samples::cell_bits;
    const int bits = zs::sample_bits(page.version);
    const auto [low, high] = gather_row<2>(View(contents.bytes), bit >> 3);
    const Int sample = ((high << 8 | low) >> (bit & 7)) & ((1 << bits) - 1);
    sink.put_signal(at.shifted(job.first_sample), pads, page, Samples::cell(source),
                    sample << (Samples::charge_bits - bits));
  }
};

PageScope scope_of(const zs::PageLayout& page) {
  const PadMap& map = pad_map();
  const int region = page.cru % tpc::n_regions;
  const int n_rows = map.first_row[region + 1] - map.first_row[region];
  const int n_lower = n_rows / 2;
  return page.endpoint == 0 ? PageScope{map.first_row[region], n_lower, map.n_fecs[region]}
                            : PageScope{map.first_row[region] + n_lower, n_rows - n_lower, map.n_fecs[region]};
}

} // namespace

PagePortions::PagePortions(Executor& executor, const tpc::Pages& pages)
    : index_(zs::index_pages(pages)), verdicts_(index_.pages.size()) {
  executor.input_pieces(pages.buffers, [&](View<const std::uint8_t> buffer) { buffers_.push_back(buffer); });
  PortionCutter cutter;
  for (int page = 0, n = checked_count(index_.pages.size(), "pages"); page < n; ++page) {
    const zs::PageLayout& layout = index_.pages[page].layout;
    cutter.add({layout.cru, layout.cru + 1, page, page + 1, layout.n_samples});
    samples_before_.push_back(samples_before_.back() + layout.n_samples);
  }
  portions_ = std::move(cutter).portions();
}

template <class Sink>
void PagePortions::decode_to(const Sink& sink, Executor& executor, const PadTables& pads, const Portion& portion) {
  const std::size_t first_sample = samples_before_[portion.begin];
  std::vector<PageJob> jobs;
  jobs.reserve(portion.end - portion.begin);
  for (int page = portion.begin; page < portion.end; ++page) {
    const auto& [place, layout] = index_.pages[page];
    jobs.push_back({layout, scope_of(layout), buffers_[place.buffer] + static_cast<std::int64_t>(place.offset),
                    static_cast<int>(samples_before_[page] - first_sample)});
  }
  const auto job_buffer = executor.upload(jobs);
  const auto verdicts = executor.allocate<tpc::PageFault>(job_buffer.size());
  executor.for_tiles(job_buffer.size(), TeamSize::warp,
                     DecodePage<Sink>{job_buffer.view(), job_buffer.size(), pads.views(), sink, verdicts.view()});
  std::ranges::copy(executor.download(verdicts), verdicts_.begin() + portion.begin);
}

Samples PagePortions::decode(Executor& executor, const PadTables& pads, const Portion& portion) {
  const int n = checked_count(portion.n_samples, "digits in one CRU");
  Samples samples{executor.allocate<int>(n), executor.allocate<int>(n)};
  decode_to(SampleSink{samples.views()}, executor, pads, portion);
  return samples;
}

void PagePortions::decode(Executor& executor, const PadTables& pads, const Portion& portion,
                          const DigitViews<>& table) {
  decode_to(DigitSink{table + static_cast<int>(samples_before_[portion.begin])}, executor, pads, portion);
}

tpc::PageFaults PagePortions::faults() const {
  auto damaged = index_.damaged;
  for (std::size_t page = 0; page < verdicts_.size(); ++page) {
    if (verdicts_[page] != PageWalk::sound) damaged.push_back({index_.pages[page].place, verdicts_[page]});
  }
  return zs::fault_table(std::move(damaged));
}

} // namespace driftlane::DRIFTLANE_BACK_END::readout
