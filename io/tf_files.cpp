#include "io/tf_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <utility>

namespace driftlane::io {
namespace {

constexpr std::string_view signature = "O2O2";

/// Text that is padded with zeros.
template <std::size_t size> struct Name {
  std::array<char, size> letters;

  bool operator==(std::string_view text) const {
    return std::string_view(letters.begin(), std::ranges::find(letters, '\0')) == text;
  }
};

/// How every header of a stack begins.
struct BaseHeader {
  static constexpr std::uint32_t another_follows = 1;

  Name<4> magic;
  std::uint32_t size;
  std::uint32_t flags;
  std::uint32_t version;
  Name<8> type;
  Name<8> serialization;
};

/// The first of a stack, as far as all its versions agree. Later ones go on with an `Identity`, or its start.
struct DataHeader {
  BaseHeader base;
  Name<16> description;
  Name<4> origin;
  std::array<std::uint32_t, 3> unused;
  std::uint32_t subspecification;
  std::uint32_t part;
  std::uint64_t payload_size;
};
static_assert(sizeof(DataHeader) == 80);

/// The payload of the item that opens a time frame.
struct FrameMeta {
  std::uint64_t version;
  std::uint64_t size; ///< Of the whole time frame, this item included.
  std::uint64_t write_time;
};

/// Each is unknown if its bits are all set.
struct Identity {
  std::uint32_t first_orbit = TimeFrames::unknown, counter = TimeFrames::unknown, run = TimeFrames::unknown;
};

struct Item {
  DataHeader header;
  Identity identity;
  std::size_t payload; ///< Its offset in the file.

  [[nodiscard]] std::size_t end() const { return payload + header.payload_size; }
};

/// Walks one file, and trusts none of its sizes.
class TfFile {
public:
  TfFile(const Path& path, std::uint32_t number) : path_(path), number_(number), file_(path) {}

  [[nodiscard]] bool at_end() const { return offset_ == file_.bytes().size(); }

  PageFrame next_frame(std::uint32_t frame_number) {
    PageFrame frame{.number = frame_number, .first_orbit = TimeFrames::unknown};
    tpc::OrbitCensus census;
    orbits_.clear();
    const std::size_t end = enter_frame();
    while (offset_ < end) {
      const Item item = read_item();
      if (item.end() > end || item.header.description == "FILE_STF_META") refuse("does not fit its time frame's size");
      if (item.header.origin == "TPC" && item.header.description == "RAWDATA") add(item, frame, census);
      offset_ = item.end();
      file_.release_before(offset_);
    }
    if (frame.first_orbit == TimeFrames::unknown) frame.first_orbit = census.first_orbit();
    for (const std::uint32_t orbit : orbits_) {
      if (orbit - frame.first_orbit < tpc::max_orbits)
        frame.orbits = std::max(frame.orbits, orbit - frame.first_orbit + 1);
    }
    return frame;
  }

private:
  /// Steps over the item that opens a frame, and returns the frame's end.
  std::size_t enter_frame() {
    const Item item = read_item();
    if (item.header.description != "FILE_STF_META" || item.header.payload_size < sizeof(FrameMeta)) {
      refuse("should open a time frame, but is no FILE_STF_META");
    }
    const auto meta = read<FrameMeta>(item.payload);
    if (meta.version != 1) refuse(fmt::format("is of format version {}, and only 1 is known", meta.version));
    if (meta.size < item.end() - offset_) refuse("does not fit its time frame's size");
    require_bytes(offset_, meta.size);
    return std::exchange(offset_, item.end()) + meta.size;
  }

  void add(const Item& item, PageFrame& frame, tpc::OrbitCensus& census) {
    if (item.header.payload_size == 0) return;
    frame.ranges.push_back({number_, item.payload, item.header.payload_size});
    try {
      tpc::for_each_page(file_.bytes().subspan(item.payload, item.header.payload_size),
                         [&](const tpc::PageHeader& page) {
                           census.add(page);
                           orbits_.insert(page.orbit);
                           frame.links.set(page.link);
                         });
    } catch (const tpc::PageChainError&) { // NOLINT(bugprone-empty-catch): the decoder will report the item's damage.
    }

    const auto [first_orbit, counter, run] = item.identity;
    if (counter != TimeFrames::unknown) frame.counter = counter;
    if (run != TimeFrames::unknown) frame.run = run;
    if (first_orbit == TimeFrames::unknown) return;
    if (frame.first_orbit != TimeFrames::unknown && frame.first_orbit != first_orbit)
      refuse(fmt::format("has the first orbit {}, but its time frame has {}", first_orbit, frame.first_orbit));
    frame.first_orbit = first_orbit;
  }

  [[nodiscard]] Item read_item() const {
    Item item{read<DataHeader>(offset_), {}, offset_};
    for (bool goes_on = true; goes_on;) {
      const auto header = read<BaseHeader>(item.payload);
      if (header.magic != signature || header.size < sizeof header) refuse("has a damaged header");
      require_bytes(item.payload, header.size);
      item.payload += header.size;
      goes_on = (header.flags & BaseHeader::another_follows) != 0;
    }
    const BaseHeader& first = item.header.base;
    if (first.type != "DataHead" || first.size < sizeof(DataHeader)) refuse("has no data header");
    std::ranges::copy(file_.bytes().subspan(offset_ + sizeof(DataHeader),
                                            std::min(first.size - sizeof(DataHeader), sizeof(Identity))),
                      reinterpret_cast<std::byte*>(&item.identity));
    require_bytes(item.payload, item.header.payload_size);
    return item;
  }

  template <class T> [[nodiscard]] T read(std::size_t offset) const {
    require_bytes(offset, sizeof(T));
    T value;
    std::memcpy(&value, &file_.bytes()[offset], sizeof value);
    return value;
  }

  void require_bytes(std::size_t offset, std::size_t size) const {
    if (size > file_.bytes().size() - offset) refuse("reaches beyond the end: the file is truncated or damaged");
  }

  [[noreturn]] void refuse(std::string_view complaint) const {
    throw FileError(path_, fmt::format("the item at byte {} {}", offset_, complaint));
  }

  const Path& path_;
  std::uint32_t number_;
  MappedFile file_;
  std::size_t offset_ = 0;         ///< Of the current item.
  std::set<std::uint32_t> orbits_; ///< Of the current frame's pages.
};

/// Frames that count on within a run follow each other. Without counters, only their orbits can tell.
void link_to_next(PageFrame& frame, const PageFrame& next) {
  const std::uint32_t distance = next.first_orbit - frame.first_orbit;
  const bool counts_on =
      frame.counter == TimeFrames::unknown ? distance == frame.orbits : next.counter == frame.counter + 1;
  frame.is_followed = counts_on && next.number == frame.number + 1 && next.run == frame.run && distance > 0 &&
                      distance <= tpc::max_orbits;
  if (frame.is_followed) frame.orbits = distance;
}

} // namespace

bool has_o2_signature(const Path& path) {
  Name<signature.size()> magic{};
  std::ifstream(path, std::ios::binary).read(magic.letters.data(), signature.size());
  return magic == signature;
}

std::vector<PageFrame> frames_of_tf_files(std::span<const Path> files) {
  std::vector<PageFrame> frames;
  std::uint32_t n_frames = 0;
  for (std::uint32_t number = 0; number < files.size(); ++number) {
    for (TfFile file(files[number], number); !file.at_end();) {
      PageFrame frame = file.next_frame(n_frames++);
      if (!frame.ranges.empty()) frames.push_back(std::move(frame));
    }
  }
  if (std::ranges::none_of(frames, [](const PageFrame& frame) { return frame.links.any(); }))
    refuse_without_pages(files);
  for (std::size_t i = 1; i < frames.size(); ++i) link_to_next(frames[i - 1], frames[i]);
  return frames;
}

} // namespace driftlane::io
