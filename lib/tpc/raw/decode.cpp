#include "tpc/raw/decode.hpp"

#include "tpc/raw/page_walk.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

struct PageJob {
  zs::PageLayout layout;
  PageScope scope;
  View<const std::uint8_t> bytes;
  int first_sample; ///< The headers' counts place every page's samples beforehand.
};

/// A tile is a page.
struct DecodePage {
  using Scratch = PageContents;

  View<const PageJob> jobs;
  int n_jobs;
  PadTables::Views pads;
  Samples::Views samples;
  View<tpc::PageFault> faults;

  void operator()(const Team& team, PageContents& contents, int number) const {
    const PageJob job = jobs[number];
    const zs::PageLayout& page = job.layout;
    const View bytes(contents.bytes);
    team.for_each(page.end, [&](int i) { bytes[i] = job.bytes[i]; });
    if (page.rest_size > 0) {
      const auto rest = jobs[number + 1].bytes + zs::rdh_size;
      team.for_each(page.rest_size, [&](int i) { bytes[page.end + i] = rest[i]; });
    }
    team.once([&] { faults[number] = PageWalk(contents, page, job.scope, pads.rows).run(); });

    const Samples::Views to{samples.stamp + job.first_sample, samples.signal + job.first_sample};
    const auto next_page = jobs[min(number + 1, n_jobs - 1)].bytes;
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) { locate(at, contents, page, to); });
    team.for_many_lanes(0, contents.n_samples, [&](Lanes at) {
      at.prefetch(next_page, 8, zs::page_size);
      unpack(at, contents, page, to);
    });
    team.for_lanes(contents.n_samples, page.n_samples, [&](Lanes at) {
      at.store(to.stamp, Samples::void_stamp);
      at.store(to.signal, 0);
    });
  }

  /// Gives each sample its stamp, and replaces the string in its source by the bit at which it starts.
  static void locate(Lanes at, PageContents& contents, const zs::PageLayout& page, const Samples::Views& to) {
    const Int source =
        select(at.active(), at.whole().load(View(contents.sources)) + at.whole().load(View(contents.steps)), 0);
    const auto [time, start] = gather(View(contents.strings), source >> Samples::cell_bits);
    const Int number = at.index() - field(start, 0, 16);
    Int bit = (start >> 16) * 8 + number * zs::sample_bits(page.version);
    if (page.version == 3)
      bit = bit + ((number * 205) >> 10) * 4; // Five samples to 64 bits; that is a fifth of a small number.
    at.store(to.stamp, Samples::make_stamp(page.cru, time));
    at.whole().store(View(contents.sources), select(at.active(), bit << Samples::cell_bits | Samples::cell(source), 0));
  }

  void unpack(Lanes at, PageContents& contents, const zs::PageLayout& page, const Samples::Views& to) const {
    const Int source = at.whole().load(View(contents.sources)), bit = source >> Samples::cell_bits;
    const int bits = zs::sample_bits(page.version);
    const auto [low, high] = gather_row<2>(View(contents.bytes), bit >> 3);
    const Int sample = ((high << 8 | low) >> (bit & 7)) & ((1 << bits) - 1);
    Int cell = Samples::cell(source);
    if (page.version > 2) cell = gather(pads.cell_of_channel + page.cru % tpc::n_regions * max_channels, cell);
    at.store(to.signal, Samples::make_signal(cell, sample << (Samples::charge_bits - bits)));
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
  for (const auto buffer : pages.buffers) {
    buffers_.push_back(executor.input(std::span(reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size())));
  }
  PortionCutter cutter;
  for (int page = 0, n = checked_count(index_.pages.size(), "pages"); page < n; ++page) {
    const zs::PageLayout& layout = index_.pages[page].layout;
    cutter.add({layout.cru, layout.cru + 1, page, page + 1}, layout.n_samples);
    samples_before_.push_back(samples_before_.back() + layout.n_samples);
  }
  portions_ = std::move(cutter).portions();
}

Samples PagePortions::decode(Executor& executor, const PadTables& pads, const Portion& portion) {
  const std::size_t first_sample = samples_before_[portion.begin];
  const int n = checked_count(samples_before_[portion.end] - first_sample, "digits in one CRU");
  std::vector<PageJob> jobs;
  jobs.reserve(portion.end - portion.begin);
  for (int page = portion.begin; page < portion.end; ++page) {
    const auto& [place, layout] = index_.pages[page];
    jobs.push_back({layout, scope_of(layout), buffers_[place.buffer] + static_cast<std::int64_t>(place.offset),
                    static_cast<int>(samples_before_[page] - first_sample)});
  }
  Samples samples{executor.allocate<int>(n), executor.allocate<int>(n)};
  const auto job_buffer = executor.upload(jobs);
  const auto verdicts = executor.allocate<tpc::PageFault>(job_buffer.size());
  executor.for_tiles(job_buffer.size(),
                     DecodePage{job_buffer.view(), job_buffer.size(), pads.views(), samples.views(), verdicts.view()});
  std::ranges::copy(executor.download(verdicts), verdicts_.begin() + portion.begin);
  return samples;
}

tpc::PageFaults PagePortions::faults() const {
  auto damaged = index_.damaged;
  for (std::size_t page = 0; page < verdicts_.size(); ++page) {
    if (verdicts_[page] != PageWalk::sound) damaged.push_back({index_.pages[page].place, verdicts_[page]});
  }
  return zs::fault_table(std::move(damaged));
}

} // namespace driftlane::DRIFTLANE_BACK_END
