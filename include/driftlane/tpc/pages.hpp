#pragma once

#include <driftlane/device.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/stage.hpp>
#include <driftlane/tpc/digits.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace driftlane::tpc {

/// The raw pages of one time frame, viewed in the caller's memory. Pages may come in any order.
struct Pages {
  /// In each buffer, pages are chained by their offset to the next; where that is 0, they lie 8192 bytes apart.
  std::vector<std::span<const std::byte>> buffers;
  /// The orbit at which time bin 0 starts. By default, the earliest of all ZS pages, empty ones included;
  /// if they do not fit one frame, the earliest that lets most of them fit.
  std::optional<std::uint32_t> first_orbit;
};

/// Why a page, or part of one, was left out. The numbers are stored in files and never change.
enum class PageFault : std::uint8_t {
  bad_header = 1,
  outside_frame = 2,
  overrun = 3,
  bad_address = 4,
  wrong_count = 5,
  lost_continuation = 6,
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

/// Calls `visit(offset, orbit)` for each ZS page of a buffer in turn, empty ones included, and reads only
/// their RDHs. This is what it takes to cut a long file into time frames: a buffer may be cut at any of those offsets.
DRIFTLANE_API void for_each_page(std::span<const std::byte> buffer,
                                 const std::function<void(std::size_t offset, std::uint32_t orbit)>& visit);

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

/// Ordered by CRU, endpoint, orbit and page counter, then as in the page.
struct DecodedDigits : Digits {
  PageFaults faults;
  Triggers triggers;
};

/// Decodes zero-suppressed (ZS) pages of versions 1 to 4, and skips pages of other kinds.
class DRIFTLANE_API Decoder {
public:
  explicit Decoder(const Device& device);

  DecodedDigits operator()(const Pages& pages);

private:
  detail::EnginePointer engine_;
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
