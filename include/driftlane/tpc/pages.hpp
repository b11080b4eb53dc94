#pragma once

#include <driftlane/stage.hpp>
#include <driftlane/tpc/digits.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace driftlane::tpc {

/// The raw pages of one time frame, viewed in the caller's memory. Pages may come in any order.
struct Pages {
  /// In each buffer, pages are chained by their offset to the next; where that is 0, they lie 8192 bytes apart.
  std::vector<std::span<const std::byte>> buffers;
  /// The orbit at which time bin 0 starts. By default, the one that `OrbitCensus` gives.
  std::optional<std::uint32_t> first_orbit = std::nullopt;
};

/// Why a page, or part of one, was left out. The numbers are stored in files and never change.
enum class PageFault : std::uint8_t {
  bad_header = 1,
  outside_frame = 2,
  overrun = 3,
  bad_address = 4,
  wrong_count = 5,
  lost_continuation = 6,
  missing_page = 7, ///< The place is that of the page next to the gap.
  missing_link = 8, ///< It has no place. Only the tool tells this: a call of a stage may take any share of the links.
};

[[nodiscard]] DRIFTLANE_API std::string_view describe(PageFault fault);

/// Damaged pages, by buffer and offset. Each costs only its own data.
struct PageFaults {
  Column<std::uint32_t> buffer; ///< Its place in `Pages::buffers`.
  Column<std::uint64_t> offset; ///< Of the page's first byte.
  Column<std::uint16_t> cru;
  Column<PageFault> cause;

  [[nodiscard]] std::size_t size() const { return buffer.size(); }
  static constexpr std::string_view name = "page_faults";
  static constexpr auto columns() {
    using T = PageFaults;
    return std::tuple{ColumnInfo{"buffer", &T::buffer}, ColumnInfo{"offset", &T::offset}, ColumnInfo{"cru", &T::cru},
                      ColumnInfo{"cause", &T::cause}};
  }
};

/// Thrown for a buffer whose last page breaks off, or if no buffer holds any page.
class DRIFTLANE_API PageChainError : public InputError {
public:
  PageChainError(const std::string& what, std::size_t buffer) : InputError(what), buffer_(buffer) {}
  /// Its place in `Pages::buffers`.
  [[nodiscard]] std::size_t buffer() const { return buffer_; }

private:
  std::size_t buffer_;
};

/// Each CRU has two, its endpoints.
inline constexpr int n_links = 2 * n_sectors * n_regions;
/// With room for every number that a damaged header can hold.
using LinkSet = std::bitset<1024>;

struct PageHeader {
  std::size_t offset; ///< In its buffer.
  std::uint32_t orbit;
  int link; ///< 2 * CRU + endpoint
};

/// Calls `visit` for each ZS page of a buffer in turn, empty ones included, and reads only their RDHs. This is what
/// it takes to cut a long file into time frames: a buffer may be cut at any of those offsets.
DRIFTLANE_API void for_each_page(std::span<const std::byte> buffer,
                                 const std::function<void(const PageHeader&)>& visit);

/// Tells from pages where their first frame starts, although the orbits of some may be corrupted.
class DRIFTLANE_API OrbitCensus {
public:
  explicit OrbitCensus(std::uint32_t frame_length = max_orbits) : frame_length_(frame_length) {}

  void add(const PageHeader& page);
  [[nodiscard]] bool empty() const { return counts_.empty(); }

  /// The earliest orbit that is not lone, and that about 1% of the links have a page of, or at least two. With under
  /// four links in every orbit, one will do. It is 0 if there is no page.
  [[nodiscard]] std::uint32_t first_orbit() const;
  /// Those with a single page, and no other within a frame's length. None, if all are such.
  [[nodiscard]] std::set<std::uint32_t> lone_orbits() const;

private:
  struct Count {
    LinkSet links;
    std::size_t n_pages = 0;
  };

  [[nodiscard]] bool is_lone(std::uint32_t orbit) const;

  std::uint32_t frame_length_;
  std::map<std::uint32_t, Count> counts_;
};

/// The distinct trigger words of version 4 pages whose first entry is valid, by orbit in the frame.
struct Triggers {
  Column<std::uint32_t> orbit;
  /// Each: bits 0-11 the bunch crossing, 12 physics, 13 pulser, 14 laser, 15 valid.
  Column<std::array<std::uint16_t, 8>> entries;

  [[nodiscard]] std::size_t size() const { return orbit.size(); }
  static constexpr std::string_view name = "triggers";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"orbit", &Triggers::orbit}, ColumnInfo{"entries", &Triggers::entries}};
  }
};

/// The members of a result that come from the pages' headers.
template <class T> constexpr auto findings_in_pages() {
  return std::tuple{MemberInfo{"faults", &T::faults}.written(Stored::if_any).of_raw_data(),
                    MemberInfo{"triggers", &T::triggers}.written(Stored::if_any).of_raw_data()};
}

/// Ordered by CRU, endpoint, orbit and page counter, then as in the page.
struct DecodedDigits : Digits {
  PageFaults faults;
  Triggers triggers;

  static constexpr auto members() { return findings_in_pages<DecodedDigits>(); }
};

/// Decodes zero-suppressed (ZS) pages of versions 1 to 4, and skips pages of other kinds.
class Decoder : public Stage<Decoder> {
public:
  using Stage::Stage;

  DecodedDigits operator()(const Pages& pages) { return run<DecodedDigits>(pages); }

  static constexpr std::string_view name = "tpc::Decoder";
  static constexpr std::string_view summary = "Decodes zero-suppressed pages of versions 1 to 4.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<DecodedDigits(Pages)>{"One time frame's digits. `ClusterFinder(threshold=0)` finds in "
                                                     "them the clusters that it finds in the pages."}};
  }
};

struct EncoderSettings {
  int version = 4;
  float threshold = 2;

  static constexpr std::string_view section = "encode";
  static constexpr auto settings() {
    using T = EncoderSettings;
    return std::tuple{SettingInfo{"version", &T::version, 1, 4, "The ZS version"},
                      SettingInfo{"threshold", &T::threshold, 0, 1024, "Digits below this charge are left out, ADC"}};
  }
};

/// Encodes digits as chained pages with O2's payload bytes, on the calling thread. Every stream has
/// a page, and at least one page is of `first_orbit`.
[[nodiscard]] DRIFTLANE_API std::vector<std::byte> encode(const Digits& digits, const EncoderSettings& settings = {},
                                                          std::uint32_t first_orbit = 0);

} // namespace driftlane::tpc
