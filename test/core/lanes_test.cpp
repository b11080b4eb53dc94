#include "core/run_probe.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cfenv>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

using namespace driftlane;
using namespace driftlane::test;

namespace {

template <class T> int comparisons(T a, T b) {
  return int{a < b} | int{a <= b} << 1 | int{a > b} << 2 | int{a >= b} << 3 | int{a == b} << 4 | int{a != b} << 5;
}

/// Every pair of the special values, then random bits.
WordColumns operands(const Words& special) {
  WordColumns columns{random_words(3001, 0, 1), random_words(3001, 0, 2), random_words(3001, 0, 3)};
  for (std::size_t i = 0; i < special.size() * special.size(); ++i) {
    columns[0][i] = special[i / special.size()];
    columns[1][i] = special[i % special.size()];
  }
  return columns;
}

int saturated(float x) {
  if (std::isnan(x) || x <= -0x1P31F) return INT_MIN;
  return x >= 0x1P31F ? 2147483520 : static_cast<int>(x);
}

template <class T> int element(const Words& table, std::size_t index) {
  T value{};
  std::memcpy(&value, reinterpret_cast<const std::byte*>(table.data()) + index * sizeof value, sizeof value);
  return value;
}

} // namespace

TEST_CASE("float lanes round as IEEE 754 says, whatever the caller's rounding mode") {
  ON_EVERY_DEVICE();
  using Limits = std::numeric_limits<float>;
  Words special;
  for (const float x : {0.0F, 1.0F, 2.5F, 0x1P31F, Limits::denorm_min(), Limits::min(), Limits::max(),
                        Limits::infinity(), Limits::quiet_NaN()}) {
    special.insert(special.end(), {word(x), word(-x)});
  }
  // The first one squared lies half way between two floats, and the others must break that tie.
  for (const float value : {1 + 0x1P-12F, 0x1P-80F, -0x1P-80F}) special.push_back(word(value));
  const auto in = operands(special);
  std::fesetround(FE_UPWARD);
  const auto out = probe(device, "floats", in);
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode_after == FE_UPWARD);

  for (std::size_t row = 0; row < in[0].size(); ++row) {
    const float a = real(in[0][row]), b = real(in[1][row]), c = real(in[2][row]);
    CAPTURE(a, b, c);
    const std::vector expected{
        a + b,         a - b,         a * b,        a / b, -a, std::abs(a), std::sqrt(a), std::fma(a, b, c),
        a < b ? a : b, a > b ? a : b, a < b ? b : c};
    for (std::size_t operation = 0; operation < expected.size(); ++operation) {
      CAPTURE(operation);
      const int got = out[operation][row];
      REQUIRE((std::isnan(expected[operation]) ? std::isnan(real(got)) : got == word(expected[operation])));
    }
    REQUIRE(Words{out[11][row], out[12][row], out[13][row]} ==
            Words{saturated(a), comparisons(a, b), int{std::isfinite(a)}});
  }
}

TEST_CASE("integer lanes and masks behave as wrapping ints and bools") {
  ON_EVERY_DEVICE();
  const auto in = operands({0, 1, -1, 31, 254, 255, 255 * 16383 - 1, INT_MAX, INT_MIN});
  const auto out = probe(device, "ints", in);
  for (std::size_t row = 0; row < in[0].size(); ++row) {
    const int a = in[0][row], b = in[1][row];
    const bool p = a < 0, q = b < 0;
    Words got;
    for (const auto& column : out) got.push_back(column[row]);
    REQUIRE(got == Words{a + b,
                         a - b,
                         a * b,
                         a & b,
                         a | b,
                         a ^ b,
                         -a,
                         p ? -a : a,
                         std::min(a, b),
                         std::max(a, b),
                         a << 5,
                         a >> 5,
                         a << (b & 31),
                         a >> (b & 31),
                         (a >> 20) & 0xFFF,
                         (a & 0x3FFFFF) / 255,
                         word(static_cast<float>(a)),
                         comparisons(a, b),
                         int{p && q} | int{p || q} << 1 | int{p != q} << 2 | int{!p} << 3,
                         p ? a : b});
  }
}

TEST_CASE("the lane polynomials are accurate, and the same on every back end") {
  ON_EVERY_DEVICE();
  const float range = GENERATE(1e-3F, 4.0F, 1e4F);
  WordColumns in{{word(0), word(0), word(-1), word(1)}, {word(0), word(1), word(0), word(1e-20F)}};
  for (std::size_t column = 0; column < 2; ++column) {
    for (const int bits : random_words(20000, 0, column))
      in[column].push_back(word(static_cast<float>(bits) * 0x1P-31F * range));
  }
  const auto out = probe(device, "polynomials", in);
  double worst_wave = 0, worst_angle = 0, worst_sinc = 0, worst_power = 0, worst_log = 0;
  for (std::size_t row = 0; row < in[0].size(); ++row) {
    const double a = real(in[0][row]), angle = std::atan2(double{real(in[1][row])}, a);
    worst_wave =
        std::max({worst_wave, std::abs(real(out[0][row]) - std::cos(a)), std::abs(real(out[1][row]) - std::sin(a))});
    worst_angle = std::max(worst_angle, std::abs(real(out[2][row]) - angle) / std::clamp(std::abs(angle), 1e-30, 1.0));
    worst_sinc = std::max(worst_sinc, std::abs(real(out[3][row]) - (a == 0 ? 1 : std::sin(a) / a)));
    worst_power = std::max(worst_power, std::abs(real(out[4][row]) / std::exp(std::clamp(a, -87.0, 87.0)) - 1));
    const double log = std::log(std::abs(a) + 1e-30);
    worst_log = std::max(worst_log, std::abs(real(out[5][row]) - log) / std::max(std::abs(log), 1.0));
  }
  CHECK(worst_wave < 2e-7);
  CHECK(worst_angle < 4e-7);
  CHECK(worst_sinc < 2e-7);
  CHECK(worst_power < 1e-5);
  CHECK(worst_log < 2e-6);
  CHECK(out == probe(Device::named("scalar"), "polynomials", in));
}

TEST_CASE("narrow columns truncate on store and widen on load, and a last batch stays inside") {
  ON_EVERY_DEVICE();
  const Words in = random_words(GENERATE(0, 1, 7, 8, 15, 16, 17, 100), 0, 1);
  WordColumns expected(5);
  for (const int value : in) {
    expected[0].push_back(value & 0xFF);
    expected[1].push_back(value << 24 >> 24);
    expected[2].push_back(value & 0xFFFF);
    expected[3].push_back(value << 16 >> 16);
    expected[4].push_back(value);
  }
  for (auto& column : expected) column.push_back(77);
  CHECK(probe(device, "narrow", {in}) == expected);
}

TEST_CASE("gathers read elements, rows and records") {
  ON_EVERY_DEVICE();
  const Words indices = random_words(301, 100, 1), table = random_words(700, 1U << 30U, 2);
  const auto out = probe(device, "gathers", {indices, table});
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const std::size_t i = indices[row];
    const auto byte = [&](std::size_t k) { return element<std::uint8_t>(table, k); };
    Words got;
    for (const auto& column : out) got.push_back(column[row]);
    REQUIRE(got == Words{table[i], byte(i), element<std::int16_t>(table, i), table[i % 2 * i], byte(i + 1), byte(i + 3),
                         byte(i + 7), element<std::uint16_t>(table, i), element<std::uint16_t>(table, i + 4),
                         table[3 * i + 1], table[3 * i + 2], table[7 * i], table[7 * i + 6]});
  }
}

TEST_CASE("scatters to one place have a result that no order changes", "[teams]") {
  ON_EVERY_DEVICE();
  const Words indices = random_words(5003, 60, 1), values = random_words(5003, 1U << 16U, 2);
  WordColumns expected(6, Words(64));
  expected[1].assign(64, 1 << 20);
  std::vector<std::uint8_t> bytes(72);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const int i = indices[row], value = values[row];
    if (value % 2 == 0) continue;
    expected[0][i] += value;
    expected[1][i] = std::min(expected[1][i], value);
    expected[2][i] = std::max(expected[2][i], value);
    expected[3][i] |= value;
    expected[4][i] = 4;
    expected[5][i] = 1;
    if (row >= 200) continue;
    bytes[i + 1] += 1;
    bytes[i + 4] += 2;
  }
  std::memcpy(expected.emplace_back(18).data(), bytes.data(), bytes.size());
  CHECK(probe(device, GENERATE("shared scatters", "team scatters"), {indices, values}) == expected);
}

TEST_CASE("the set bits of every byte are listed") {
  ON_EVERY_DEVICE();
  const Words out = probe(device, "listed bits", {{0, 3, 6, 9, 12, 15, 18, 21}})[0];
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0, place = 8 * byte; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) REQUIRE(out[place++] == 100 + 3 * bit);
    }
  }
}
