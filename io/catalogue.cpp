#include "io/catalogue.hpp"

#include "sim/tpc.hpp"

#include <driftlane/stages.hpp>

namespace driftlane::io {
namespace {

using Catalogue = std::map<std::string_view, DeclaredTable>;

template <class T> void add(Catalogue& tables) {
  if constexpr (Table<T>) {
    DeclaredTable& table = tables.try_emplace(T::name, T::name).first->second;
    for (const DeclaredColumn& column : declared<T>().columns) {
      if (table.find(column.name) == nullptr) table.columns.push_back(column);
    }
    for_each_attached(T{}, [&]<class Value>(const auto& /*info*/, const Value& /*value*/) { add<Value>(tables); });
  } else if constexpr (requires(T optional) { optional.has_value(); }) {
    add<typename T::value_type>(tables);
  }
}

Catalogue make_catalogue() {
  Catalogue tables;
  for_each_stage([&]<class S>(std::type_identity<S>) {
    for_each_call<S>([&]<class Result, class... Arguments>(const CallInfo<Result(Arguments...)>& /*call*/) {
      (add<Result>(tables), ..., add<Arguments>(tables));
    });
  });
  add<TimeFrames>(tables);
  add<FrameSpans>(tables);
  add<SkippedPoints>(tables);
  add<sim::Particles>(tables);
  return tables;
}

} // namespace

const DeclaredColumn* DeclaredTable::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &DeclaredColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

const Catalogue& catalogue() {
  static const Catalogue tables = make_catalogue();
  return tables;
}

const DeclaredColumn* find_declared(std::string_view table, std::string_view column) {
  const auto found = catalogue().find(table);
  return found == catalogue().end() ? nullptr : found->second.find(column);
}

} // namespace driftlane::io
