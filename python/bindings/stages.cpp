// Every stage as a Python class, from its declaration.

#include "modules.hpp"
#include "record.hpp"

#include <cxxabi.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <mutex>

namespace driftlane::python {
namespace {

using Events = pixel::HitFinder::Events;
using State = Typed<nb::detail::const_name("tuple[typing.Any, ...]")>;

/// A stage with its threads. Calls from several Python threads take turns.
template <class S> class Hosted {
public:
  Hosted(const S::Settings& settings, std::string device, std::optional<int> threads)
      : settings(settings), device(std::move(device)), threads(threads), stage_(Device::named(this->device), settings),
        arena_(concurrency()) {}

  template <class Result, class... Arguments> Result run(const Arguments&... arguments) {
    return without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return arena_.execute([&] { return stage_.template run<Result>(arguments...); });
    });
  }

  const S::Settings settings;
  const std::string device; ///< As it was named, so that `cpu` is chosen anew where a pickle is loaded.
  const std::optional<int> threads;

private:
  [[nodiscard]] int concurrency() const {
    if (threads && *threads < 1) refuse(nb::cast(threads), "threads", "at least 1, or None for one per core");
    const int cores = tbb::info::default_concurrency();
    return std::min(threads.value_or(cores), cores);
  }

  S stage_;
  tbb::task_arena arena_;
  std::mutex mutex_;
};

template <class T>
concept MethodTag = requires { T::method; };

/// An argument as Python sees it.
struct Parameter {
  std::string name, annotation;
  bool is_optional = false;
  std::optional<std::vector<std::string>> columns; ///< Those that it needs, if it is a table.
};

template <class T> Parameter parameter_for(std::string_view column_name) {
  if constexpr (Table<T>) {
    Parameter table{T::name.ends_with("_labels") ? "labels" : std::string(T::name), annotation<T>(true), false,
                    std::vector<std::string>()};
    for (const io::DeclaredColumn& column : io::declared<T>().columns) {
      if (!column.is_optional) table.columns->emplace_back(column.name);
    }
    return table;
  } else if constexpr (is_optional_value<T>) {
    Parameter inner = parameter_for<typename T::value_type>(column_name);
    inner.is_optional = true;
    return inner;
  } else if constexpr (std::same_as<T, tpc::Pages>) {
    return {"pages", "driftlane._pages.PagesLike"};
  } else if constexpr (std::same_as<T, Events>) {
    return {"events", "collections.abc.Iterable[driftlane._pages.Event]"};
  } else if constexpr (is_column<T> || std::integral<T>) {
    return {std::string(column_name), annotation<T>(true)};
  } else {
    return {"conditions", annotation<T>(true), std::same_as<T, tpc::Conditions>};
  }
}

/// Makes a call's arguments from Python's values in turn, and keeps alive what they view.
class ArgumentReader {
public:
  ArgumentReader(nb::list values, std::string_view column_name)
      : values_(std::move(values)), column_name_(column_name) {}

  template <class T> T next() {
    if constexpr (MethodTag<T>) {
      return {};
    } else if constexpr (std::same_as<T, tpc::Pages>) {
      return pages_from(take());
    } else if constexpr (std::same_as<T, Events>) {
      return events_from(take());
    } else if constexpr (is_column<T>) {
      return from_python<T>(imported("numpy", "atleast_1d")(take()), column_name_);
    } else if constexpr (std::integral<T>) {
      return from_python<T>(take(), column_name_);
    } else if constexpr (std::same_as<T, tpc::Conditions>) {
      conditions = from_python<std::optional<T>>(take(), "conditions").value_or(T{});
      return *conditions;
    } else {
      return from_python<T>(take(), "conditions");
    }
  }

  std::optional<tpc::Conditions> conditions;

private:
  nb::object take() { return values_[n_taken_++]; }

  tpc::Pages pages_from(nb::handle source) {
    const nb::object given = imported("driftlane._pages", "as_pages")(source);
    tpc::Pages pages{.first_orbit =
                         from_python<std::optional<std::uint32_t>>(given.attr("first_orbit"), "first_orbit")};
    for (const nb::handle buffer : given.attr("buffers")) pages.buffers.push_back(memory_.view(buffer));
    return pages;
  }

  Events events_from(nb::handle source) {
    for (const nb::handle event : source) {
      pixel::RawEvent& fragments = events_.emplace_back();
      for (const nb::handle item : nb::hasattr(event, "items") ? event.attr("items")() : nb::borrow(event)) {
        std::pair<std::uint32_t, nb::object> fragment;
        if (!nb::try_cast(item, fragment))
          throw InputError("event " + std::to_string(events_.size() - 1) + " must be a dict or pairs of FED and bytes");
        fragments.push_back({fragment.first, memory_.view(fragment.second)});
      }
    }
    return events_;
  }

  nb::list values_;
  std::string column_name_;
  std::size_t n_taken_ = 0;
  Buffers memory_;
  std::vector<pixel::RawEvent> events_;
};

/// The calls that share a name in Python. They agree on the meaning of each place among their parameters.
struct Method {
  using Action = std::function<TableOut(nb::handle self, nb::list values)>;

  std::vector<std::vector<Parameter>> parameters;
  std::vector<Action> actions;
  std::string doc, attached;

  [[nodiscard]] nb::list described() const {
    nb::list calls;
    for (const std::vector<Parameter>& call : parameters) {
      nb::list each;
      for (const Parameter& one : call)
        each.append(nb::make_tuple(one.name, one.annotation, one.is_optional, one.columns));
      calls.append(each);
    }
    return calls;
  }
};

template <class S, class Result, class... Arguments>
void add_call(const CallInfo<Result(Arguments...)>& call, std::map<std::string, Method>& methods) {
  std::string name = "__call__";
  std::vector<Parameter> parameters;
  const auto add = [&]<class T>(std::type_identity<T>) {
    if constexpr (MethodTag<T>) {
      name = T::method;
    } else {
      parameters.push_back(parameter_for<T>(call.column_name));
    }
  };
  (add(std::type_identity<Arguments>{}), ...);

  Method& method = methods[name];
  method.parameters.push_back(parameters);
  if (!call.meaning.empty()) method.doc.append(call.meaning).append("\n\n");
  method.attached.clear();
  const Result blank;
  for_each_member(blank, [&](const auto& info, const auto& /*value*/) {
    method.attached.append(method.attached.empty() ? "The result has attached: `" : ", `")
        .append(info.name)
        .append("`");
  });
  method.actions.emplace_back([call](nb::handle self, nb::list values) {
    ArgumentReader reader(std::move(values), call.column_name);
    const std::tuple<Arguments...> arguments{reader.next<Arguments>()...};
    auto& stage = nb::cast<Hosted<S>&>(self);
    TableOut result =
        to_python(std::apply([&](const auto&... each) { return stage.template run<Result>(each...); }, arguments));
    if (reader.conditions && call.only_conditions.empty())
      imported("driftlane.table", "note_conditions")(result, *reader.conditions);
    return result;
  });
}

/// Its name without the namespaces.
template <class T> std::string plain_name() {
  const std::unique_ptr<char, void (*)(void*)> full(abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr),
                                                    std::free);
  const std::string_view name = full.get();
  return std::string(name.substr(name.rfind(':') + 1));
}

template <class T> void bind_settings(nb::module_& scope, const std::string& stage) {
  auto type = bind_record<T>(scope, plain_name<T>().c_str(), "The settings of `" + stage + "`.");
  if constexpr (requires { T::preset(CutSet{}); }) {
    struct Holder {
      CutSet cuts;
    };
    static constexpr SettingInfo cuts{"cuts", &Holder::cuts, cut_set_names, ""};
    type.def_static(
        "preset", [](nb::handle given) { return T::preset(member_from_python(cuts, given, "cuts")); }, "cuts"_a,
        nb::sig(("def preset(cuts: " + annotation_of(cuts, true) + ") -> " + plain_name<T>()).c_str()),
        "One of AliRoot's sets of cuts.");
  }
}

template <class S> nb::class_<Hosted<S>> bind_class(nb::module_& scope) {
  using H = Hosted<S>;
  using Options = S::Settings;
  const std::string name = plain_name<S>();
  const std::string doc = std::string(S::summary) +
                          "\n\nIt runs on `device` with at most `threads` threads, by default one per "
                          "core. Keep it from call to call: it reuses its memory.";
  if constexpr (std::same_as<Options, NoSettings>) {
    return nb::class_<H>(scope, name.c_str(), doc.c_str())
        .def(
            "__init__",
            [](H* self, const std::string& device, std::optional<int> threads) { new (self) H({}, device, threads); },
            nb::kw_only(), "device"_a = "cpu", "threads"_a = nb::none());
  } else {
    bind_settings<Options>(scope, name);
    const Keywords keywords = Keywords::of<Options>(false);
    const std::string signature = "def __init__(self, " + settings_parameter<Options>() +
                                  ", *, device: str = 'cpu', threads: int | None = None" + keywords.parameters +
                                  ") -> None";
    const auto construct = [](H* self, const std::optional<Options>& settings, const std::string& device,
                              std::optional<int> threads, const nb::kwargs& changes) {
      new (self) H(changed(settings.value_or(Options{}), changes), device, threads);
    };
    return nb::class_<H>(scope, name.c_str(), (doc + keywords.description).c_str())
        .def("__init__", construct, "settings"_a = nb::none(), nb::kw_only(), "device"_a = "cpu",
             "threads"_a = nb::none(), "changes"_a, nb::sig(signature.c_str()))
        .def_prop_ro("settings", [](const H& self) { return self.settings; });
  }
}

template <class S> void bind_stage(nb::module_ scope) {
  using H = Hosted<S>;
  if (const std::size_t end = S::name.find(':'); end != std::string_view::npos)
    scope = nb::borrow<nb::module_>(scope.attr(std::string(S::name.substr(0, end)).c_str()));
  auto type = bind_class<S>(scope);
  type.def_ro("device", &H::device)
      .def_ro("threads", &H::threads)
      .def("__getstate__",
           [](const H& self) { return State(nb::make_tuple(to_dict(self.settings), self.device, self.threads)); })
      .def("__setstate__", [](H* self, const State& state) {
        new (self) H(changed(typename S::Settings{}, nb::cast<nb::dict>(state[0])), nb::cast<std::string>(state[1]),
                     nb::cast<std::optional<int>>(state[2]));
      });

  std::map<std::string, Method> methods;
  for_each_call<S>([&](const auto& call) {
    if (call.callers != Callers::tool) add_call<S>(call, methods);
  });
  for (const auto& [name, method] : methods) {
    const nb::object overloads = imported("driftlane._calls", "Overloads")(method.described());
    const auto dispatch = [overloads = nb::handle(overloads).inc_ref(), actions = method.actions](
                              nb::handle self, const nb::args& values, const nb::kwargs& keywords) {
      const auto [chosen, arguments] =
          nb::cast<std::pair<std::size_t, nb::list>>(overloads.attr("choose")(values, keywords));
      return actions[chosen](self, arguments);
    };
    const std::string signature =
        "def " + name + "(self, " + nb::cast<std::string>(overloads.attr("signature")) + ") -> " + TableOut::Name.text;
    type.def(name.c_str(), dispatch, nb::sig(signature.c_str()), (method.doc + method.attached).c_str());
  }
}

} // namespace

void bind_stages(const nb::module_& scope) {
  for_each_stage([&]<class S>(std::type_identity<S>) { bind_stage<S>(scope); });
}

} // namespace driftlane::python
