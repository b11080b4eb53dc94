#pragma once

#include <driftlane/device.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <memory>
#include <optional>

namespace driftlane {

/// Who makes a call: `driftlane reco`, programs, or both.
enum class Callers : std::uint8_t { all, programs, tool };

/// Declares one way to call a stage, by its signature. The stage's engine, the tool's chain and the Python bindings
/// derive from these declarations.
///
/// Arguments are tables, optional tables, raw data and conditions. Where signatures would be alike, the first argument
/// is an empty struct whose `method` names the call.
template <class Signature> struct CallInfo;
template <class Result, class... Arguments> struct CallInfo<Result(Arguments...)> {
  // NOLINTBEGIN(readability-redundant-member-init): users' compilers would warn of each member that is left out.
  std::string_view meaning{};
  Callers callers = Callers::all;
  /// The only conditions that the result depends on, as files name them, with spaces between. By default, all.
  std::string_view only_conditions{};
  std::string_view column_name{};        ///< Of an argument that is a bare column or number.
  std::string_view ignored_conditions{}; ///< Those that it does not depend on, named likewise.
  // NOLINTEND(readability-redundant-member-init)
};

struct NoSettings {
  static constexpr std::string_view section{};
  static constexpr auto settings() { return std::tuple{}; }
};

/// Not part of the stable API.
namespace detail {

/// A stage's implementation on one back end.
class DRIFTLANE_API Engine {
public:
  virtual ~Engine() = default;
};

template <class Call> class Callable;
template <class Result, class... Arguments> class Callable<CallInfo<Result(Arguments...)>> {
public:
  virtual Result run(const Arguments&... arguments) = 0;

protected:
  ~Callable() = default;
};

template <class Calls> class EngineFor;
template <class... Calls> class EngineFor<std::tuple<Calls...>> : public Engine, public Callable<Calls>... {};

/// It has a `run` for each call that the stage declares.
template <class Stage> using EngineOf = EngineFor<decltype(Stage::calls())>;

/// `settings` are those of the stage of that name.
[[nodiscard]] DRIFTLANE_API std::unique_ptr<Engine> make_engine(const Device& device, std::string_view stage,
                                                                const void* settings);

template <class T> void check_argument(const T& argument) {
  if constexpr (Table<T>) {
    check_shape(argument);
  } else if constexpr (requires { check_conditions(argument); }) {
    check_conditions(argument);
  } else if constexpr (requires { argument.has_value(); }) {
    if (argument) check_argument(*argument);
  }
}

} // namespace detail

/// What all stages share. `Self` declares its `name`, its `summary`, and a tuple of `CallInfo` as `calls()`.
///
/// Stages can be moved but not copied. One serves one call at a time; different ones may run at once.
template <class Self, Settings Options = NoSettings> class Stage {
public:
  using Settings = Options;

  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): stages inherit it.
  explicit Stage(const Device& device, const Options& settings = {}) {
    check_settings(settings);
    engine_ = detail::make_engine(device, Self::name, &settings);
  }

  /// Checks the arguments, and makes the declared call that has exactly these types.
  template <class Result, class... Arguments> Result run(const Arguments&... arguments) {
    if (!engine_) throw Error("this stage was moved from; call the one that it was moved to");
    (detail::check_argument(arguments), ...);
    detail::Callable<CallInfo<Result(Arguments...)>>& call = static_cast<detail::EngineOf<Self>&>(*engine_);
    return call.run(arguments...);
  }

private:
  std::unique_ptr<detail::Engine> engine_;
};

} // namespace driftlane
