#include "core/memory.hpp"
#include "core/run_probe.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;

namespace {

/// Has room for two blocks of any size.
class TightMemory final : public lib::Memory {
public:
  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    if (n_held == 2) throw DeviceError("full");
    ++n_held;
    ++n_made;
    return ::operator new(bytes);
  }

  void release(void* address) const noexcept override {
    --n_held;
    ::operator delete(address);
  }

  mutable int n_held = 0, n_made = 0;
};

} // namespace

TEST_CASE("a pool reuses its blocks, and gives up the idle ones before it refuses") {
  const auto pool = std::make_shared<lib::Pool>(std::make_unique<TightMemory>());
  const auto& memory = dynamic_cast<const TightMemory&>(pool->memory());
  for (int call = 0; call < 3; ++call) {
    pool->begin_call();
    const lib::Block small = pool->take(1000), large = pool->take(9000 - call);
    CHECK_THROWS_AS(pool->take(1), DeviceError);
  }
  CHECK(memory.n_made == 2);
  {
    const lib::Block larger = pool->take(90000);
    CHECK(memory.n_held == 1);
  }
  pool->close();
  CHECK(memory.n_held == 0);
}

TEST_CASE("an offload device that runs out of memory says so, and goes on working") {
  if (std::ranges::count(test::available_devices(), "offload:0") == 0) SKIP("there is no offload device");
  const Device device = Device::named("offload:0");
  CHECK_THROWS_MATCHES(test::probe(device, "a petabyte", {{}}), DeviceError,
                       Catch::Matchers::MessageMatches(Catch::Matchers::StartsWith("offload:0 has no room")));
  CHECK(test::probe(device, "compact", {{1, 2}})[0] == test::Words{1});
}

TEST_CASE("after a large call, a pool keeps none of the host's memory") {
  const auto pool = std::make_shared<lib::Pool>(std::make_unique<TightMemory>());
  const auto& memory = dynamic_cast<const TightMemory&>(pool->memory());
  const std::size_t bytes = GENERATE(1U << 20U, 1U << 28U);
  pool->begin_call();
  {
    const lib::Block result = pool->take(bytes);
    static_cast<void>(pool->take(bytes));
    pool->end_call();
  }
  CHECK(memory.n_held == (bytes > 1U << 20U ? 0 : 2));
  pool->close();
}
