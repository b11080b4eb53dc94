#include "app/steps.hpp"

#include <fmt/format.h>

namespace driftlane::app {
namespace {

using Events = pixel::HitFinder::Events;

template <class T> constexpr bool is_raw = std::same_as<T, tpc::Pages> || std::same_as<T, Events>;

template <class T>
concept OptionalTable = Table<typename T::value_type> && std::same_as<T, std::optional<typename T::value_type>>;

template <class T> void declare_argument(Step& step) {
  if constexpr (Table<T>) {
    step.inputs.push_back({io::declared<T>()});
  } else if constexpr (OptionalTable<T>) {
    step.inputs.push_back({io::declared<typename T::value_type>(), true});
  } else if constexpr (is_raw<T>) {
    step.inputs.push_back({{std::same_as<T, Events> ? fed_words : raw_pages}});
  }
  step.takes_tpc_conditions |= std::same_as<T, tpc::Conditions>;
  step.takes_detector |= std::same_as<T, std::optional<tpc::Conditions>>;
  step.takes_pixel_conditions |= std::same_as<T, pixel::Conditions>;
}

template <class T> T argument_from(const Part& part, const Setup& setup) {
  if constexpr (Table<T>) {
    T table = io::typed<T>(part.tables.find(T::name)->second);
    if constexpr (requires { table.n_events; }) table.n_events = part.place.rows.find(io::events_table)->second.size;
    if constexpr (requires { table.recording; }) table.recording = part.recording;
    return table;
  } else if constexpr (OptionalTable<T>) {
    return part.tables.contains(T::value_type::name) ? argument_from<typename T::value_type>(part, setup) : T{};
  } else if constexpr (std::same_as<T, tpc::Pages>) {
    return part.pages.pages();
  } else if constexpr (std::same_as<T, Events>) {
    return part.events ? part.events->events() : T{};
  } else if constexpr (std::same_as<T, tpc::Conditions>) {
    return setup.of(part);
  } else if constexpr (std::same_as<T, std::optional<tpc::Conditions>>) {
    return setup.of(part).detector ? T(setup.of(part)) : T{};
  } else if constexpr (std::same_as<T, pixel::Conditions>) {
    return setup.pixel_conditions;
  } else {
    return T{};
  }
}

template <class T> bool is_given(const T& argument) {
  if constexpr (OptionalTable<T>) return argument.has_value();
  return false;
}

/// Puts a result and all that comes with it into its part. An empty table is passed on only if the call `had_optional`
/// input, so that every frame's tracks get labels if the input has any.
template <class Result> void deliver(const Result& result, bool is_from_raw, bool had_optional, Part& part) {
  part.outputs.push_back(part.tables[std::string(Result::name)] = io::erased(result));
  io::for_each_attached(result, [&]<class Value>(const auto& info, const Value& value) {
    if (info.is_of_raw_data && !is_from_raw) return;
    if constexpr (std::same_as<Value, tpc::PageFaults>) {
      if (const auto faults = part.pages.in_files(value); faults.size() > 0) part.outputs.push_back(io::erased(faults));
    } else if constexpr (Table<Value>) {
      if constexpr (std::same_as<Value, pixel::AssignedTracks>) { // They take the place of the plain ones.
        if (const auto plain = std::ranges::find(part.outputs, Value::name, &io::AnyTable::name);
            plain != part.outputs.end()) {
          *plain = io::erased(value);
          return;
        }
      }
      if (value.size() > 0 || had_optional) part.tables[std::string(Value::name)] = io::erased(value);
      if (info.stored == Stored::always || (info.stored == Stored::if_any && value.size() > 0) ||
          (info.stored == Stored::once && part.is_first))
        part.outputs.push_back(io::erased(value));
    } else if constexpr (std::same_as<Value, Column<std::uint32_t>>) {
      if (!info.column.empty()) part.outputs.push_back({std::string(info.table), {{std::string(info.column), value}}});
      if (!info.complaint.empty()) part.omissions.push_back({info.table, info.complaint, value.size(), value});
    } else if constexpr (std::same_as<Value, std::size_t>) {
      if (!info.complaint.empty()) part.omissions.push_back({info.table, info.complaint, value});
    }
  });
}

template <class S, class Result, class... Arguments> Step step_of(const CallInfo<Result(Arguments...)>& call) {
  static constexpr bool is_from_raw = (is_raw<Arguments> || ...);
  Step step{.result = io::declared<Result>(),
            .section = S::Settings::section,
            .is_of_pixels = S::name.starts_with("pixel::"),
            .only_conditions = call.only_conditions,
            .ignored_conditions = call.ignored_conditions};
  (declare_argument<Arguments>(step), ...);
  io::for_each_attached(Result{}, [&]<class Value>(const auto& info, const Value& /*value*/) {
    if constexpr (Table<Value>) {
      if (!info.is_of_raw_data) step.attached.push_back(Value::name);
    }
  });
  step.start = [](const Device& device, const Setup& setup) -> Step::Runner {
    const auto stage = std::make_shared<S>(device, setup.configuration.get<typename S::Settings>());
    return [stage, &setup](Part& part, const Step::Timer& timer) {
      [&](const Arguments&... arguments) {
        Result result;
        timer([&] { result = {}; }, [&] { return (result = stage->template run<Result>(arguments...)).size(); });
        deliver(result, is_from_raw, (is_given(arguments) || ...), part);
      }(argument_from<Arguments>(part, setup)...);
    };
  };
  return step;
}

std::vector<Step> declared_steps() {
  std::vector<Step> steps;
  for_each_stage([&]<class S>(std::type_identity<S>) {
    for_each_call<S>([&](const auto& call) {
      if (call.callers != Callers::programs) steps.push_back(step_of<S>(call));
    });
  });
  return steps;
}

void add_once(std::vector<std::string>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

} // namespace

bool Step::takes(std::string_view table) const {
  return std::ranges::any_of(inputs, [&](const Input& input) { return input.table.name == table; });
}

bool Step::makes(std::string_view table) const {
  return table == result.name || std::ranges::count(attached, table) > 0;
}

bool Step::depends_on(std::string_view condition) const {
  const auto lists = [](std::string_view list, std::string_view name) {
    return fmt::format(" {} ", list).find(fmt::format(" {} ", name)) != std::string::npos;
  };
  if (!only_conditions.empty()) return lists(only_conditions, condition);
  return (takes_tpc_conditions || takes_detector || takes_pixel_conditions) &&
         !lists(ignored_conditions, condition.substr(0, condition.find('/')));
}

const std::vector<Step>& all_steps() {
  static const std::vector<Step> steps = declared_steps();
  return steps;
}

std::vector<std::string> result_names() {
  std::vector<std::string> names;
  for (const Step& step : all_steps()) add_once(names, step.result.name);
  return names;
}

std::vector<std::string> input_names() {
  std::vector<std::string> names;
  for (const Step& step : all_steps()) {
    const io::DeclaredTable& first = step.inputs.front().table;
    if (!first.columns.empty()) add_once(names, first.name);
  }
  return names;
}

} // namespace driftlane::app
