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
      team.for_each(min(page.rest_size, max_block_bytes), [&](int i) { bytes[page.end + i] = rest[i]; });
    }
    team.once([&] { faults[number] = PageWalk(contents, page, job.scope, pads.rows).run(); });

    const Samples::Views to{samples.stamp + job.first_sample, samples.signal + job.first_sample};
    team.for_lanes(contents.n_samples, [&](Lanes at) { unpack(at, contents, page, to); });
    team.for_lanes(contents.n_samples, page.n_samples, [&](Lanes at) { at.store(to.stamp, Samples::void_stamp); });
  }

  void unpack(Lanes at, PageContents& contents, const zs::PageLayout& page, const Samples::Views& to) const {
    const Int source = at.load(View(contents.sources));
    const auto [time, start] = gather(View(contents.strings), source >> Samples::cell_bits);

    const int bits = zs::sample_bits(page.version);
    const Int number = at.index() - field(start, 0, 16);
    Int bit = (start >> 16) * 8 + number * bits;
    if (page.version == 3) bit = bit + quotient<5>(number) * 4; // Five samples to 64 bits.
    const auto [low, high] = gather_row<2>(View(contents.bytes), select(at.active(), bit >> 3, 0));
    const Int sample = ((high << 8 | low) >> (bit & 7)) & ((1 << bits) - 1);

    Int cell = field(source, 0, Samples::cell_bits);
    if (page.version > 2) cell = gather(pads.cell_of_channel + page.cru % tpc::n_regions * max_channels, cell);
    at.store(to.stamp, Samples::make_stamp(page.cru, time));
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

DecodedPages decode(Executor& executor, const PadTables& pads, const tpc::Pages& pages) {
  auto index = zs::index_pages(pages);
  std::vector<View<const std::uint8_t>> buffers;
  buffers.reserve(pages.buffers.size());
  for (const auto buffer : pages.buffers) {
    buffers.push_back(executor.input(std::span(reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size())));
  }
  std::vector<PageJob> jobs;
  jobs.reserve(index.pages.size());
  int n_samples = 0;
  for (const auto& [place, layout] : index.pages) {
    jobs.push_back(
        {layout, scope_of(layout), buffers[place.buffer] + static_cast<std::int64_t>(place.offset), n_samples});
    n_samples = checked_count(static_cast<std::size_t>(n_samples) + layout.n_samples, "digits");
  }

  Samples samples{executor.allocate<int>(n_samples), executor.allocate<int>(n_samples)};
  const auto job_buffer = executor.upload(jobs);
  const auto faults = executor.allocate<tpc::PageFault>(job_buffer.size());
  executor.for_tiles(job_buffer.size(), DecodePage{job_buffer.view(), pads.views(), samples.views(), faults.view()});

  for (std::size_t page = 0; const auto fault : executor.download(faults)) {
    if (fault != PageWalk::sound) index.damaged.push_back({index.pages[page].place, fault});
    ++page;
  }
  return {std::move(samples), zs::fault_table(std::move(index.damaged))};
}

} // namespace driftlane::DRIFTLANE_BACK_END
