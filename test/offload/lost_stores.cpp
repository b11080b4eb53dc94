// A fault of LLVM 19's OpenMP pass: it takes about one of these stores in a hundred for dead, and
// which ones changes from one compilation to the next. The module is built without that pass, and so is this.

#include <array>
#include <cstdio>
#include <numeric>
#include <utility>

constexpr int n = 250;
using Words = std::array<int, n>;

template <int... I> Words copied(const Words& from, std::integer_sequence<int, I...> /*indices*/) {
  Words words;
  const auto store = [&](auto i) { words[i] = from[i]; };
  (store(std::integral_constant<int, I>{}), ...);
  return {std::get<I>(words)...};
}

int main() {
  Words from, to;
  std::iota(from.begin(), from.end(), 1);
#pragma omp target map(to : from) map(from : to)
  to = copied(from, std::make_integer_sequence<int, n>{});
  std::puts(to == from ? "all stores arrive" : "stores are lost");
  return to == from ? 0 : 1;
}
