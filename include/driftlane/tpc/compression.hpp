#pragma once

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::tpc {

/// One frame's clusters, in the format that docs/files.md specifies. It is not O2's CTF.
struct Compressed {
  using Row = std::array<std::uint8_t, 1024>;

  Column<Row> bytes; ///< The last row is filled up with zeros.

  [[nodiscard]] std::size_t size() const { return bytes.size(); }
  static constexpr std::string_view name = "compressed";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"bytes", &Compressed::bytes}}; }
};

struct CompressedClusters : Compressed {
  std::size_t n_dropped = 0;

  static constexpr auto members() {
    return std::tuple{MemberInfo{"n_dropped", &CompressedClusters::n_dropped}.left_out_of(
        Clusters::name, "on the middle legs of loopers, as compress.drop_looper_legs asks")};
  }
};

enum class Rounding : std::uint8_t {
  none,
  o2, ///< Charges keep 4 significant bits, and widths 3. The clusters come back in their defined order.
};

struct CompressorSettings {
  Rounding rounding = Rounding::none;
  bool drop_looper_legs = false;

  static constexpr std::string_view section = "compress";
  static constexpr std::array<std::string_view, 2> rounding_names{"none", "o2"};
  static constexpr auto settings() {
    using T = CompressorSettings;
    return std::tuple{
        SettingInfo{"rounding", &T::rounding, rounding_names, "Whether charges and widths are rounded, as O2 does"},
        SettingInfo{"drop_looper_legs", &T::drop_looper_legs, false, true,
                    "Leave out the clusters between a looper's first leg and its last"}};
  }
};

/// By default it loses nothing: neither a bit nor the clusters' order. Tracks only make the result smaller, so poor
/// ones do no harm. Throws `InputError` for a cluster whose values are not in the steps that `Clusters` states.
class Compressor : public Stage<Compressor, CompressorSettings> {
public:
  using Stage::Stage;

  CompressedClusters operator()(const Clusters& clusters, const TrackClusters& on_tracks) {
    return run<CompressedClusters>(clusters, on_tracks);
  }
  CompressedClusters operator()(const Clusters& clusters) { return run<CompressedClusters>(clusters); }

  static constexpr std::string_view name = "tpc::Compressor";
  static constexpr std::string_view summary = "Compresses a frame's clusters for storage.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<CompressedClusters(Clusters, TrackClusters)>{"`track_clusters` are the `clusters` of their tracks."},
        CallInfo<CompressedClusters(Clusters)>{"Without tracks it takes about a quarter more.", Callers::programs}};
  }
};

struct DecompressedClusters : Clusters {
  std::size_t n_damaged_blocks = 0;
  std::size_t n_lost = 0;

  static constexpr auto members() {
    using T = DecompressedClusters;
    return std::tuple_cat(
        Clusters::members(),
        std::tuple{
            MemberInfo{"n_damaged_blocks", &T::n_damaged_blocks}.left_out_of("blocks", "for being damaged or missing"),
            MemberInfo{"n_lost", &T::n_lost}.left_out_of(Clusters::name, "in damaged or missing blocks")});
  }
};

/// It needs no conditions. A damaged block costs only its own clusters. If no header is left to tell their number,
/// `n_damaged_blocks` is 1. Throws `InputError` if the bytes are of several frames, or of a later format.
class Decompressor : public Stage<Decompressor> {
public:
  using Stage::Stage;

  DecompressedClusters operator()(const Compressed& compressed) { return run<DecompressedClusters>(compressed); }

  static constexpr std::string_view name = "tpc::Decompressor";
  static constexpr std::string_view summary = "Gives compressed clusters back.";
  static constexpr auto calls() { return std::tuple{CallInfo<DecompressedClusters(Compressed)>{"One frame's."}}; }
};

} // namespace driftlane::tpc
