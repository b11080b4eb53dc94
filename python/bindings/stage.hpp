#pragma once

// What all stages have in common in Python.

#include "record.hpp"

#include <nanobind/stl/optional.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <mutex>

namespace driftlane::python {

struct NoSettings {};
using State = Typed<nb::detail::const_name("tuple[typing.Any, ...]")>;

/// A stage with its threads. Calls from several Python threads take turns.
template <class Stage, class Options = NoSettings> class Hosted {
public:
  using Settings = Options;
  static constexpr bool has_settings = !std::same_as<Options, NoSettings>;

  Hosted(const Options& settings, std::string device, std::optional<int> threads)
      : settings(settings), device(std::move(device)), threads(threads), stage_(make_stage()), arena_(concurrency()) {}

  /// Calls `action(stage)` without the GIL.
  template <class Action> TableOut run(Action action) {
    return to_python(without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return arena_.execute([&] { return action(stage_); });
    }));
  }

  const Options settings;
  const std::string device; ///< As it was named, so that `cpu` is chosen anew where a pickle is loaded.
  const std::optional<int> threads;

private:
  [[nodiscard]] Stage make_stage() const {
    if constexpr (has_settings) {
      return Stage(Device::named(device), settings);
    } else {
      return Stage(Device::named(device));
    }
  }

  [[nodiscard]] int concurrency() const {
    if (threads && *threads < 1) refuse(nb::cast(threads), "threads", "at least 1, or None for one per core");
    const int cores = tbb::info::default_concurrency();
    return std::min(threads.value_or(cores), cores);
  }

  Stage stage_;
  tbb::task_arena arena_;
  std::mutex mutex_;
};

/// The start of a signature that takes settings as an object, as keywords, or both.
template <class T> std::string settings_parameter() { return "settings: " + annotation<T>(true) + " | None = None"; }

template <class H> nb::class_<H> bind_stage(nb::module_& scope, const char* name, const std::string& summary) {
  using Options = H::Settings;
  const std::string place = "*, device: str = 'cpu', threads: int | None = None";
  const std::string doc = summary + "\n\nIt runs on `device` with at most `threads` threads, by default one per core. "
                                    "Keep it from call to call: it reuses its memory.";
  const Keywords keywords = Keywords::of<Options>(false);
  nb::class_<H> type(scope, name, (H::has_settings ? doc + keywords.description : doc).c_str());
  if constexpr (H::has_settings) {
    type.def(
            "__init__",
            [](H* self, const std::optional<Options>& settings, const std::string& device, std::optional<int> threads,
               const nb::kwargs& changes) {
              new (self) H(changed(settings.value_or(Options{}), changes), device, threads);
            },
            "settings"_a = nb::none(), nb::kw_only(), "device"_a = "cpu", "threads"_a = nb::none(), "changes"_a,
            nb::sig(("def __init__(self, " + settings_parameter<Options>() + ", " + place + keywords.parameters +
                     ") -> None")
                        .c_str()))
        .def_prop_ro("settings", [](const H& self) { return self.settings; });
  } else {
    type.def(
        "__init__",
        [](H* self, const std::string& device, std::optional<int> threads) { new (self) H({}, device, threads); },
        nb::kw_only(), "device"_a = "cpu", "threads"_a = nb::none());
  }
  return type.def_ro("device", &H::device)
      .def_ro("threads", &H::threads)
      .def("__getstate__",
           [](const H& self) { return State(nb::make_tuple(to_dict(self.settings), self.device, self.threads)); })
      .def("__setstate__", [](H* self, const State& state) {
        new (self) H(changed(Options{}, nb::cast<nb::dict>(state[0])), nb::cast<std::string>(state[1]),
                     nb::cast<std::optional<int>>(state[2]));
      });
}

} // namespace driftlane::python
