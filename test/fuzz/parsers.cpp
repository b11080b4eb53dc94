#include "fuzz/editor.hpp"
#include "fuzz/targets.hpp"
#include "fuzz/transcript.hpp"
#include "io/page_files.hpp"
#include "io/pixel_folder.hpp"
#include "io/pixel_format.hpp"
#include "io/raw_files.hpp"
#include "io/scratch_folder.hpp"
#include "io/tf_files.hpp"
#include "pixel/two_modules.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"
#include "support/compressed.hpp"
#include "support/digits.hpp"

namespace driftlane::fuzz {
namespace {

using namespace test;

/// A few samples, a crowd of them, and enough for a block to go on in a second page.
std::vector<std::string> encoded_samples(int version, std::uint32_t first_orbit = 0) {
  std::vector<std::string> samples;
  for (const Patch patch : {Patch{0, 0, 2, 0, 4, 10}, Patch{20, 62, 3, 440, 12, 30}, Patch{35, 148, 4, 100, 14, 80}}) {
    std::string& chain = samples.emplace_back();
    const auto pages = tpc::encode(table_of(random_digits({patch}, 1)), {.version = version}, first_orbit);
    for (const std::string& page : split_pages(text_of(pages))) {
      if (page.size() > rdh_size || chain.empty()) chain += page;
    }
  }
  return samples;
}

void decode(const Device& device, const tpc::Pages& pages, Transcript& out) {
  const auto digits = tpc::Decoder(device)(pages);
  for (std::size_t i = 0; i < digits.size(); ++i) {
    require(digits.sector[i] < tpc::n_sectors && digits.row[i] < tpc::n_rows &&
                std::cmp_less(digits.pad[i], tpc::pad_rows[digits.row[i]].n_pads),
            "a decoded digit is outside the TPC");
  }
  out.add(digits, digits.faults, digits.triggers);
}

void run_pages(std::string_view input) {
  const auto bytes = bytes_of(input);
  on_both_back_ends([&](const Device& device, Transcript& out) {
    decode(device, {{bytes}}, out);
    const auto clusters = tpc::ClusterFinder(device)(tpc::Pages{{bytes}});
    out.add(clusters, clusters.faults);
  });
}

template <int version> std::vector<std::string> page_seeds() { return encoded_samples(version); }

template <auto frames_of> void run_file(std::string_view input) {
  static const ScratchFolder folder;
  const std::array files{folder / "input"};
  write_text(files[0], std::string(input));
  Transcript().attempt([&] {
    for (const io::PageFrame& frame : frames_of(files)) {
      const io::LoadedPages loaded(files, frame);
      const auto faults = loaded.in_files(tpc::Decoder(Device::named("scalar"))(loaded.pages()).faults);
      for (const std::uint64_t offset : faults.offset) require(offset < input.size(), "a fault is outside its file");
    }
  });
}

std::vector<io::PageFrame> frames_of_pages(std::span<const Path> files) { return io::frames_of_page_files(files, 32); }

std::vector<std::string> page_file_seeds() {
  const auto frame = [](int version, std::uint32_t orbit) { return encoded_samples(version, orbit).front(); };
  return {frame(4, 0) + frame(4, 32) + empty_page(33) + empty_page(5000), frame(2, 0xFFFF'FFF0) + frame(3, 100),
          in_slot(empty_page(7)) + frame(1, 7)};
}

std::vector<std::string> time_frame_seeds() {
  const std::string pages = encoded_samples(4, 64).front();
  const std::string first = time_frame(tf_item("TPC", "RAWDATA", pages, 64) + tf_item("ITS", "RAWDATA", "other"));
  return {first, first + time_frame("") + time_frame(tf_item("TPC", "RAWDATA", pages) + tf_item("TPC", "RAWDATA", ""))};
}

void find_hits(std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions) {
  on_both_back_ends([&](const Device& device, Transcript& out) {
    for (const auto rules : {pixel::Rules::standalone, pixel::Rules::cmssw}) {
      pixel::HitFinder find(device, {rules});
      const auto hits = find(events, conditions);
      out.add(hits, hits.damage.errors, hits.damage.fragment_errors, find.unpack(events, conditions));
      out.add_column("by_phi", hits.index.by_phi);
    }
  });
}

/// The input is a raw.bin; and on its own, one fragment.
void run_fragments(std::string_view input) {
  static const ScratchFolder folder;
  static const pixel::Conditions conditions = with_error_tables(two_modules());
  write_text(folder / io::pixel_format::raw_file, std::string(input));
  Transcript().attempt([&] { find_hits(io::PixelEvents(folder.path()).events(), conditions); });
  const auto bytes = bytes_of(input);
  find_hits(std::vector<pixel::RawEvent>{{{pixel::first_fed, bytes}}}, conditions);
}

std::vector<std::string> fragment_seeds() {
  Words words{word(1, 25, 0), word(2, 29, 0x100), word(3, 31, 7)};
  for (std::uint32_t i = 0; i < 30; ++i) words.push_back(pixel_word(i % 2, 70 + i / 2, 99 + i % 3, 40 + 7 * i));
  words = framed(words);
  const Words header{1, pixel::first_fed, static_cast<std::uint32_t>(4 * words.size())};
  const std::string fragment = text_of(std::as_bytes(std::span(words)));
  const std::string event = text_of(std::as_bytes(std::span(header))) + fragment;
  return {fragment, event, event + event};
}

/// A folder's conditions take megabytes, so the input only patches them.
struct FilePatch {
  std::uint16_t file;
  std::uint16_t cuts_there; ///< If it is 1.
  std::uint32_t word;       ///< Its place in the file.
  std::array<char, 4> bytes;
};

struct PixelFolder : ScratchFolder {
  PixelFolder() {
    pixel::Gains& gains = batch.conditions.gains; // All modules share the first one's codes.
    gains.codes = std::vector(gains.codes.begin(), gains.codes.begin() + gains.end[0]);
    gains.begin = std::vector(gains.size(), 0U);
    gains.end = std::vector(gains.size(), gains.end[0]);
    io::write_pixel_folder(path(), batch.views(), batch.conditions);
    files.erase(files.begin()); // The events.
    for (const Path& file : files) contents.push_back(read_text(file));
  }

  sim::PixelBatch batch = sim::simulate_pixels({.events = 1, .pile_up = 1});
  std::vector<Path> files = io::pixel_files(path());
  std::vector<std::string> contents;
};

const PixelFolder& pixel_folder() {
  static const PixelFolder folder;
  return folder;
}

void run_pixel_conditions(std::string_view input) {
  const PixelFolder& folder = pixel_folder();
  std::vector<std::string> contents = folder.contents;
  for (const FilePatch& patch : records_in<FilePatch>(input)) {
    std::string& bytes = contents[patch.file % contents.size()];
    const std::size_t offset = std::size_t{4} * patch.word % (bytes.size() + 1);
    bytes.replace(offset, patch.cuts_there == 1 ? bytes.size() : 4, patch.bytes.data(), 4);
  }
  for (std::size_t i = 0; i < contents.size(); ++i) write_text(folder.files[i], contents[i]);
  Transcript().attempt([&] { find_hits(folder.batch.views(), io::read_pixel_conditions(folder.path())); });
}

/// Patches that change nothing: at both ends of each file, and where the gains' scales are.
std::vector<std::string> pixel_condition_seeds() {
  constexpr std::size_t before_scales = 2 + 3 * io::pixel_format::n_gain_ranges;
  std::vector<std::string> seeds;
  for (std::uint16_t file = 0; const std::string& bytes : pixel_folder().contents) {
    for (const std::size_t first : {std::size_t{0}, std::size_t{11}, before_scales, bytes.size() / 4 - 40}) {
      std::string& seed = seeds.emplace_back();
      for (std::size_t word = first; word < std::min(first + 11, bytes.size() / 4); ++word) {
        const FilePatch patch{file, 0, static_cast<std::uint32_t>(word), get<std::array<char, 4>>(bytes, 4 * word)};
        seed += text_of(std::as_bytes(std::span(&patch, 1)));
      }
    }
    ++file;
  }
  return seeds;
}

void run_compressed(std::string_view input) {
  const tpc::Compressed compressed = compressed_of(with_right_checksums(std::string(input)));
  on_both_back_ends([&](const Device& device, Transcript& out) { out.add(tpc::Decompressor(device)(compressed)); });
}

std::vector<std::string> compressed_seeds() {
  const auto truth =
      sim::simulate_tpc({.seed = 10, .collisions = 1, .time_bins = 600, .multiplicity = 1.5F, .noise = 0});
  const auto clusters = tpc::ClusterFinder(Device::cpu())(truth.digits);
  const auto links = tpc::Tracker(Device::cpu())(clusters, {.bz_tesla = 0.5F}).clusters;
  return {test::text_of(tpc::Compressor(Device::cpu())(clusters, links)),
          test::text_of(tpc::Compressor(Device::cpu(), {tpc::Rounding::o2})(clusters, links))};
}

} // namespace

std::vector<Target> parser_targets() {
  return {{"zs1", run_pages, page_seeds<1>},
          {"zs2", run_pages, page_seeds<2>},
          {"zs3", run_pages, page_seeds<3>},
          {"zs4", run_pages, page_seeds<4>},
          {"page_file", run_file<frames_of_pages>, page_file_seeds},
          {"time_frame_file", run_file<io::frames_of_tf_files>, time_frame_seeds, 4000},
          {"fed_fragments", run_fragments, fragment_seeds, 1000},
          {"pixel_conditions", run_pixel_conditions, pixel_condition_seeds, 200},
          {"compressed", run_compressed, compressed_seeds}};
}

} // namespace driftlane::fuzz
