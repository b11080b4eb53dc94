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

  static Addresses addresses(const PadTables::Views& pads, int region) {
    return {pads.cell_of_channel + region * max_channels, pads.numbers};
  }
  void put(Lanes at, int cru, Int time, Int cell, Int charge) const {
    at.store(to.stamp, Samples::make_stamp(cru, time));
    at.store(to.signal, Samples::make_signal(cell, charge));
  }
  static void prefetch(Lanes /*at*/) {}
  void put_void(Lanes at) const {
    at.store(to.stamp, Samples::void_stamp);
    at.store(to.signal, 0);
  }
};

/// Or straight into a table, whose writing then overlaps the decoding.
struct DigitSink {
  DigitViews<> to;

  static Addresses addresses(const PadTables::Views& pads, int region) {
    return {pads.place_of_channel + region * max_channels, pads.places + region * cells_per_region};
  }
  void put(Lanes at, int cru, Int time, Int place, Int charge) const {
    at.store(to.sector, cru / tpc::n_regions);
    at.store(to.row, place >> 8);
    at.store(to.pad, place);
    at.store(to.time, time);
    at.store(to.adc, to_float(charge) * (1.0F / Samples::charge_per_adc));
  }
  void prefetch(Lanes at) const {
    constexpr int ahead = 1024; // Rows. The hardware loses track of the table while a page is walked.
    Lane::prefetch(to.time.data() + at.first() + ahead);
    Lane::prefetch(to.adc.data() + at.first() + ahead);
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
    if (page.version == 4) {
      decode<4>(team, contents, job, number);
    } else if (page.version == 3) {
      decode<3>(team, contents, job, number);
    } else {
      decode<2>(team, contents, job, number);
    }
    team.for_lanes(contents.n_samples, page.n_samples, [&](Lanes at) { sink.put_void(at.shifted(job.first_sample)); });
  }

  template <int Version> void decode(const Team& team, PageContents& contents, const PageJob& job, int number) const {
    const zs::PageLayout& page = job.layout;
    const auto next_page = jobs[min(number + 1, n_jobs - 1)].bytes;
    team.once([&] {
      faults[number] =
          PageWalk<Version>(contents, page, job.scope, pads, Sink::addresses(pads, page.cru % tpc::n_regions))
              .run(next_page);
    });
    const int bits = zs::sample_bits(Version == 2 ? page.version : Version);
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) {
      const int first = contents.sources[at.first()] >> 16; // No string is empty.
      const Int start = gather_near(View(contents.starts), first, at.whole().load(View(contents.sources)) >> 16);
      const Int in_string = at.index() - field(start, 0, 16);
      Int bit = (start >> 16) * 8 + in_string * bits;
      // In version 3, five samples take 64 bits. Times 205 / 1024 is a fifth of a small number.
      if (Version == 3) bit = bit + ((in_string * 205) >> 10) * 4;
      at.whole().store(View(contents.bits), select(at.active(), bit, 0));
    });
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) {
      if (Version != 3) at.prefetch(next_page, 2, zs::page_size);
      sink.prefetch(at.shifted(job.first_sample));
      const Int source = at.whole().load(View(contents.sources)), bit = at.whole().load(View(contents.bits));
      const Int sample = (gather_word(View(contents.bytes), bit >> 3) >> (bit & 7)) & ((1 << bits) - 1);
      sink.put(at.shifted(job.first_sample), page.cru,
               gather_near(View(contents.times), contents.sources[at.first()] >> 16, source >> 16),
               field(source, 0, 16), sample << (Samples::charge_bits - bits));
    });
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

PagePortions::PagePortions(Executor& executor, const tpc::Pages& pages, zs::PageIndex& index) : index_(&index) {
  zs::index_pages(pages, index);
  verdicts_.resize(index.pages.size());
  samples_before_.reserve(index.pages.size() + 1);
  executor.input_pieces(pages.buffers, [&](View<const std::uint8_t> buffer) { buffers_.push_back(buffer); });
  PortionCutter cutter;
  for (int page = 0, n = checked_count(index_->pages.size(), "pages"); page < n; ++page) {
    const zs::PageLayout& layout = index_->pages[page].layout;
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
    const auto& [place, layout] = index_->pages[page];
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
  auto damaged = index_->damaged;
  for (std::size_t page = 0; page < verdicts_.size(); ++page) {
    if (verdicts_[page] != sound) damaged.push_back({index_->pages[page].place, verdicts_[page]});
  }
  return zs::fault_table(std::move(damaged));
}

} // namespace driftlane::DRIFTLANE_BACK_END::readout
