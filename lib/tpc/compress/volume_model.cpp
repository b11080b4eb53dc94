#include "tpc/compress/volume_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace driftlane::lib::codec {
namespace {

constexpr int n = Feature::count;
constexpr int most_root = 0xFFFF;
using Matrix = std::array<std::array<double, n>, n>;

/// The sums of the products of a group's features; only the lower triangle is valid.
Matrix products_of(std::span<const Sample> samples, int group) {
  constexpr std::size_t at_once = 8; // So many are added in floats, and in registers.
  std::vector<const float*> own;
  for (const Sample& sample : samples) {
    if (sample[0] == static_cast<float>(group)) own.push_back(&sample[1]);
  }
  Matrix sums{};
  for (std::size_t first = 0; first + at_once <= own.size(); first += at_once) {
    std::array<std::array<float, n + 2>, at_once> rows{};
    for (std::size_t k = 0; k < at_once; ++k) std::copy_n(own[first + k], n, rows[k].begin());
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) {
        float sum = 0;
        for (const auto& row : rows) sum += row[i] * row[j];
        sums[i][j] += sum;
      }
    }
  }
  return sums;
}

/// Cholesky's factor, in place. Each feature's row then holds its regression on all before it.
void factorise(Matrix& matrix) {
  constexpr double ridge = 0.2; // It keeps the weights small where features are alike.
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      double rest = matrix[i][j];
      for (int k = 0; k < j; ++k) rest -= matrix[i][k] * matrix[j][k];
      matrix[i][j] = j < i ? rest / matrix[j][j] : std::sqrt(std::max(rest, 0.0) + ridge);
    }
  }
}

/// From the lowest bit of each byte on.
class BitWriter {
public:
  void put(unsigned value, int n_bits) {
    for (int i = 0; i < n_bits; ++i, ++size_) {
      if (size_ % 8 == 0) bytes.push_back(0);
      bytes.back() |= (value >> i & 1U) << size_ % 8;
    }
  }

  /// In Elias's gamma code.
  void put_number(unsigned value) {
    const int width = std::bit_width((value + 1) / 2);
    put(1U << width, width + 1);
    put(value + 1, width);
  }

  std::vector<std::uint8_t> bytes;

private:
  std::size_t size_ = 0;
};

class BitReader {
public:
  explicit BitReader(ByteSpan bytes) : bytes_(bytes) {}

  [[nodiscard]] bool has_overrun() const { return next_ > 8 * bytes_.size(); }

  int get(int n_bits) {
    int value = 0;
    for (int i = 0; i < n_bits; ++i, ++next_)
      value |= next_ / 8 < bytes_.size() ? (bytes_[next_ / 8] >> next_ % 8 & 1) << i : 0;
    return value;
  }

  int get_number() {
    constexpr int widest = 20;
    int width = 0;
    while (width < widest && get(1) == 0) ++width;
    return (1 << width) + get(width) - 1;
  }

private:
  ByteSpan bytes_;
  std::size_t next_ = 0;
};

} // namespace

void VolumeModel::fit_weights(std::span<const Sample> samples) {
  for (int group = 0; group < n_groups; ++group) {
    Matrix factor = products_of(samples, group);
    factorise(factor);
    for (int first = 0; const int target : Feature::targets) {
      std::array<double, n> solution = factor[target];
      for (int i = target - 1; i >= 0; --i) {
        for (int k = i + 1; k < target; ++k) solution[i] -= factor[k][i] * solution[k];
        solution[i] /= factor[i][i];
        const double units = std::fmin(std::fmax(solution[i] / weight_unit, -32767), 32767);
        weights[(first + i) * n_groups + group] = static_cast<std::int16_t>(std::lround(units));
      }
      first += target;
    }
  }
}

void VolumeModel::take_counts(std::span<const int> counts) {
  std::ranges::transform(counts, roots.begin(), [](int count) {
    return count == 0 ? 0 : static_cast<std::uint16_t>(std::lround(std::sqrt(static_cast<float>(count))));
  });
}

std::vector<float> VolumeModel::real_weights() const {
  std::vector<float> real(weights.size());
  std::ranges::transform(weights, real.begin(), [](float units) { return units * weight_unit; });
  return real;
}

std::vector<int> VolumeModel::shares() const {
  std::vector<int> shares(roots.size());
  for (std::size_t first = 0; first < roots.size(); first += n_tokens) {
    const std::span own(&roots[first], n_tokens);
    std::int64_t total = 0;
    int n_spare = n_slots;
    for (const std::int64_t root : own) total += root * root, n_spare -= root > 0 ? 1 : 0;
    const std::span sizes(&shares[first], n_tokens);
    int n_left = n_slots;
    for (int token = 0; token < n_tokens; ++token) {
      if (const std::int64_t root = own[token]; root > 0)
        n_left -= sizes[token] = 1 + static_cast<int>(root * root * n_spare / total);
    }
    sizes[std::ranges::max_element(own) - own.begin()] += n_left;
    for (int slot = 0; int& size : sizes) size = size << 16 | std::exchange(slot, slot + size);
  }
  return shares;
}

std::vector<std::uint8_t> VolumeModel::stored() const {
  BitWriter bits;
  bits.put((manner.is_rounded ? 1U : 0U) | (manner.has_runs ? 2U : 0U), 8);
  bits.put(manner.earliest_time, time_bits);
  for (const std::int16_t weight : weights) bits.put(weight, 16);
  for (std::size_t first = 0; first < roots.size(); first += n_tokens) {
    const std::span own(&roots[first], n_tokens);
    int begin = 0, end = n_tokens;
    while (end > 0 && own[end - 1] == 0) --end;
    while (begin < end && own[begin] == 0) ++begin;
    bits.put_number(end - begin);
    if (end > 0) bits.put_number(begin);
    for (int token = begin, last = 0; token < end; last = own[token++]) {
      const int rise = own[token] - last;
      bits.put_number(2 * std::abs(rise) - (rise < 0 ? 1 : 0));
    }
  }
  return std::move(bits.bytes);
}

std::optional<VolumeModel> VolumeModel::read(ByteSpan bytes) {
  BitReader bits(bytes);
  const int flags = bits.get(8);
  VolumeModel model{{(flags & 1) != 0, (flags & 2) != 0, bits.get(time_bits)}};
  for (std::int16_t& weight : model.weights) weight = static_cast<std::int16_t>(bits.get(16));
  for (std::size_t first = 0; first < model.roots.size(); first += n_tokens) {
    const int size = bits.get_number(), begin = size > 0 ? bits.get_number() : 0;
    if (begin + size > n_tokens || bits.has_overrun()) return std::nullopt;
    for (int token = begin, root = 0; token < begin + size; ++token) {
      const int code = bits.get_number();
      root += code >> 1 ^ -(code & 1);
      if (root < 0 || root > most_root) return std::nullopt;
      model.roots[first + token] = root;
    }
  }
  return bits.has_overrun() ? std::nullopt : std::optional(std::move(model));
}

} // namespace driftlane::lib::codec
