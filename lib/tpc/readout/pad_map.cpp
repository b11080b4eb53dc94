#include "tpc/readout/pad_map.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace driftlane::lib {
namespace {

/// How many even and odd wires a FEC has in a row, for the letters a to l.
constexpr std::array<std::pair<int, int>, 12> wire_counts{
    {{2, 2}, {2, 3}, {3, 2}, {3, 3}, {3, 4}, {4, 3}, {2, 4}, {4, 2}, {2, 5}, {5, 2}, {1, 3}, {3, 1}}};

/// Per region, a word for each row, with a letter for each FEC up to the middle one. The FECs beyond
/// mirror these, with even and odd swapped.
constexpr std::array<std::string_view, tpc::n_regions> wiring{
    "caacaaba ababaaca aabacaba bacabaca acbacaba acacacca cbacabba baccacca abbbabca "
    "bcckbbca ccacccba babbbbad cbccccad bcbbbbad cbccccad bcbadbad cbcbbcbd",
    "bcccbbda cbbbccda bbccbbda cdbbccda ccdcbbda bbcdcccd dcbdbbbd bhbcdcbd "
    "cbdbdccd dbdbdbbd dbcdbdcd bdcdcdbd ddbdcdcd dcdbddbd cddcddcd",
    "ccbacbbab bbacbcacc cacbcbabb bbbcbaccc cccbaccbb bbbaccbcc cccbbbcbb bbcbcbcbc "
    "ccbbbcccb bbbcbcbcc cccdcbcbb bcbcdcbcc cbcccdbbb bdccbbdcc cbdbccdbb bcbdbbbdc",
    "bbcdbccbb ccbbcdbcc bbccbdbbb cdbbcbdcc ccdcbcdcb bbcdcbchc dcbhbcbdb bhbbdcbdc "
    "cbdbdbcdc dbdccdcgb dcbdcdbbd cdcdbdccd ddbbdbdbd dbhbdcdcd bddcdbdbd",
    "baaaabaaa acaaaabaa aabaaaaba aaabaaaca caaacaaba acaabaaca aacabaaba babaacaba caababaca "
    "abacacaca abacabaac cacacacab babacacac acacbabab cbabbacac baccacbab acbbabcac abcaccbab",
    "ccabcbacc bbacbcabb accbcbacc cbbcbacbb bcbbacbcc bacccbbbb cbbbbcbcc bbbcbbbbb "
    "cccbccccc cbcccccbb bcdbbbccc cbccdccbb bcbbcdbcc dbccbbdbb bdbbccdcc ccdcbbdbb",
    "abcbacbacc bcbacbcabb cbacbcbacc accbcbacbb cbbcbacbcc bbbbacbcbb acccbbcbcc bcbbbbbbbb "
    "bccccccbcc dbccccccbb ccccdbbccc ccbccdccbb dbbbbbdbcc cbdbccbdbb bccdbbcdcc dbbbdcbdbb",
    "dbdbdcdcdb bdcdcddbdc ddbdbdcddb dcdcddbddc cddbddbdbd ddbddbddcd dbdddcddbg "
    "dcddbdhdch dddcdddbdd ddcddddcdd cdddddbddd dddddbdddd ddddcddddd bddddddddd",
    "dddddcdddd ddcddddddd dddddddddd dddddddddd ddeddddddd dddddedddd ihggggjggg "
    "hdfhhhgfdd dddfdddfdd deddfdddfd ddfddfddfd fddededddf deddededdf",
    "dfddfdfdfd edfdededed dfdfdfdffd fedededeed fdedfedfde deheedeede "
    "edeffdfedf dfefdfffdf feedeeedee edfeffedff ffffeedfee eeeedffeff",
};

/// A FEC's wires in one row, in rising pad order, given its lowest unused even and odd wires.
std::vector<int> wires_in_row(int first_even, int n_even, int first_odd, int n_odd) {
  std::vector<int> wires;
  for (int i = n_even - 1; i >= 0; --i) wires.push_back(first_even + 2 * i);
  for (int i = 0; i < n_odd; ++i) wires.push_back(first_odd + 2 * i);

  // Wires 0-39 and 40-79 are two connectors, and do not cross.
  constexpr int second_connector = 40;
  if (first_odd >= second_connector) {
    std::ranges::stable_partition(wires, [](int wire) { return wire < second_connector; });
  } else if (first_even >= second_connector) {
    std::ranges::stable_partition(wires, [](int wire) { return wire >= second_connector; });
  }
  return wires;
}

int channel_of_wire(int region, int wire) {
  const int unshifted = (wire + channels_per_fec - 16 * (region % 2)) % channels_per_fec;
  return 10 * (unshifted % 16 / 2) + 2 * (unshifted / 16) + unshifted % 2;
}

void wire_region(PadMap& map, int region) {
  const int n_fecs = map.n_fecs[region];
  const int n_letters = (n_fecs + 1) / 2;
  std::vector<std::pair<int, int>> unused(n_fecs, {0, 1});
  for (int row = map.first_row[region], word = 0; row < map.first_row[region + 1]; ++row, word += n_letters + 1) {
    int cell = map.first_cell[row];
    for (int fec = 0; fec < n_fecs; ++fec) {
      auto [n_even, n_odd] = wire_counts[wiring[region][word + std::min(fec, n_fecs - 1 - fec)] - 'a'];
      if (fec >= n_letters) std::swap(n_even, n_odd);
      auto& [even, odd] = unused[fec];
      for (const int wire : wires_in_row(even, n_even, odd, n_odd)) {
        map.cell_of_channel[region][fec * channels_per_fec + channel_of_wire(region, wire)] =
            static_cast<std::uint16_t>(cell++);
      }
      even += 2 * n_even;
      odd += 2 * n_odd;
    }
  }
}

} // namespace

PadMap::PadMap() {
  for (int row = 0, cell = 0; row < tpc::n_rows; ++row) {
    const int region = tpc::pad_rows[row].region;
    if (row == first_row[region]) cell = 0;
    first_cell[row] = cell + row_gap;
    cell = first_cell[row] + tpc::pad_rows[row].n_pads;
    first_row[region + 1] = row + 1;
  }
  for (int region = 0; region < tpc::n_regions; ++region) wire_region(*this, region);
}

const PadMap& pad_map() {
  static const PadMap map;
  return map;
}

} // namespace driftlane::lib
