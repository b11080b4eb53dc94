#include "app/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

// NOLINTBEGIN(misc-no-recursion): the chain is a few stages long.
namespace driftlane::app {
namespace {

bool is_for(const Step& step, const Input& input) { return step.is_of_pixels == input.is_of_pixels; }

/// The first column that `wanted` needs, and that `has` denies.
template <class Has> std::optional<std::string_view> first_missing(const io::DeclaredTable& wanted, const Has& has) {
  for (const io::DeclaredColumn& column : wanted.columns) {
    if (!column.is_optional && !has(column.name)) return column.name;
  }
  return std::nullopt;
}

bool gives(const Step& step, const io::DeclaredTable& wanted) {
  if (wanted.name == tpc::TrackClusters::name) return step.makes(wanted.name);
  return step.result.name == wanted.name &&
         !first_missing(wanted, [&](std::string_view column) { return step.result.find(column) != nullptr; });
}

/// What the input's tables were made from, and which of them this run would make otherwise.
class Lineage {
public:
  /// With no `usual` plan, nothing counts as changed.
  Lineage(const Input& input, const RunConditions& conditions, const Plan* usual)
      : input_(input), conditions_(conditions), usual_(usual) {}

  /// The first answer of `visit` for the steps that lead to a table, latest first.
  template <class Visitor>
  [[nodiscard]] auto find_among_makers(std::string_view table, const Visitor& visit) const -> decltype(visit(Step{})) {
    if (table == io::SkippedPoints::name) table = Tracks::name;
    for (const Step& step : all_steps()) {
      if (!step.makes(table) || step.takes(table) || step.decompresses() || is_from_elsewhere(table)) continue;
      if (auto answer = visit(step)) return answer;
      for (const Step::Input& earlier : step.inputs) {
        if (step.compresses() && earlier.table.name != tpc::Clusters::name) continue; // Tracks change only their size.
        if (auto answer = find_among_makers(earlier.table.name, visit)) return answer;
      }
    }
    return {};
  }

  [[nodiscard]] bool follows(std::string_view table, std::string_view earlier) const {
    return find_among_makers(table, [&](const Step& step) { return step.takes(earlier); });
  }

  /// Why the input's table is not what this run would make.
  [[nodiscard]] std::optional<std::string> change_to(std::string_view table) const {
    if (usual_ == nullptr) return std::nullopt;
    return find_among_makers(table, [&](const Step& step) { return change_to(step); });
  }

private:
  /// Collisions may be a simulation's true ones, or another detector's. To give settings for them is to ask for our
  /// own.
  [[nodiscard]] bool is_from_elsewhere(std::string_view table) const {
    if (table != Collisions::name || input_.home_of(table) == nullptr) return false;
    constexpr std::string_view section = tpc::CollisionSettings::section;
    return input_.collisions ||
           (!conditions_.record.has_given(section) && !conditions_.configuration.change_from({}, section));
  }

  [[nodiscard]] std::optional<std::string> change_to(const Step& step) const {
    const Configuration& record = conditions_.record;
    if (input_.collisions && (step.takes(Collisions::name) || step.makes(Collisions::name))) return "other collisions";
    // With no record, the user's setting is news only if no step would heed it.
    if (record.has_given(step.section) || !usual_->runs(step.section)) {
      if (auto change = conditions_.configuration.change_from(record, step.section)) return change;
    }
    if (constexpr std::string_view key = "pages.first_orbit"; step.takes(raw_pages) && record.is_given(key)) {
      if (auto change = conditions_.configuration.change_from(record, key)) return change;
    }
    const auto condition =
        std::ranges::find_if(conditions_.changed, [&](const auto& name) { return step.depends_on(name); });
    return condition == conditions_.changed.end() ? std::nullopt : std::optional("another " + *condition);
  }

  const Input& input_;
  const RunConditions& conditions_;
  const Plan* usual_;
};

class Planner {
public:
  Planner(const Input& input, const Lineage& lineage) : input_(input), lineage_(lineage) {}

  [[nodiscard]] Plan plan(std::string_view target) {
    std::optional<Plan> found = make({}, {target}, true);
    if (!found) throw io::FileError(input_.name(), obstacle(target));
    found->why_redone = outdated_;
    return *found;
  }

  /// Whether a table, were it in the input, would belong in the output of this plan.
  [[nodiscard]] bool stands(std::string_view table, const Plan& plan) const {
    const auto is_redone = [&](const Step& maker) {
      return std::ranges::any_of(plan.steps, [&](const Step* step) {
        return step->makes(maker.result.name) && !step->extends(maker.result.name) && !step->decompresses();
      });
    };
    const auto makes_it = [&](const Step* step) { return step->makes(table); };
    return std::ranges::none_of(plan.steps, makes_it) && !is_passed_over(table) && !lineage_.change_to(table) &&
           !lineage_.find_among_makers(table, is_redone);
  }

private:
  [[nodiscard]] bool is_passed_over(std::string_view table) const {
    return input_.options.from && lineage_.follows(table, *input_.options.from);
  }

  /// Whether the input has this table in a state to go on from.
  bool is_at_hand(const io::DeclaredTable& wanted) {
    if (wanted.name == input_.raw_kind) return true;
    const io::TableReader* const home = input_.home_of(wanted.name);
    if (home == nullptr || is_passed_over(wanted.name)) return false;
    if (const auto change = lineage_.change_to(wanted.name)) {
      outdated_ = fmt::format("its {} were made with {}", wanted.name, *change);
      return false;
    }
    const std::vector<std::string> others = home->left_out();
    const auto missing = first_missing(wanted, [&](std::string_view column) {
      return home->has_column(wanted.name, column) ||
             std::ranges::count(others, io::column_path(wanted.name, column)) > 0;
    });
    if (missing) missing_.insert(io::column_path(wanted.name, *missing));
    // Its indices would mean nothing in a table that is made anew.
    return !missing && std::ranges::all_of(wanted.columns, [&](const io::DeclaredColumn& column) {
      const std::string_view target = column.indexed_table;
      if (target.empty() || target == io::events_table || column.are_labels) return true;
      if (input_.home_of(target) == nullptr) absent_ = fmt::format("has no {}, which its {} name", target, wanted.name);
      return is_at_hand({target});
    });
  }

  std::optional<Plan> provide(Plan plan, const Step::Input& wanted) {
    const std::string_view name = wanted.table.name;
    for (const Step* const step : plan.steps) {
      if (step->makes(name))
        return wanted.is_optional || gives(*step, wanted.table) ? std::optional(plan) : std::nullopt;
    }
    if (!is_at_hand(wanted.table)) return wanted.is_optional ? plan : make(plan, wanted.table, false);
    if (!plan.takes(name)) plan.taken.push_back(wanted);
    return plan;
  }

  std::optional<Plan> make(const Plan& before, const io::DeclaredTable& wanted, bool is_target) {
    const auto& from = input_.options.from;
    std::optional<Plan> best;
    for (const Step& step : all_steps()) {
      // A step that takes its own kind of table can only be the last, and no other makes the one that --from names.
      if (!gives(step, wanted) || (step.takes(wanted.name) ? !is_target : wanted.name == from)) continue;
      if (step.decompresses() && !is_at_hand(step.inputs.front().table)) continue;
      std::optional<Plan> plan = before;
      for (const Step::Input& input : step.inputs) plan = plan ? provide(*plan, input) : std::nullopt;
      if (!plan || (from && is_passed_over(wanted.name) && !plan->takes(*from))) continue;
      plan->steps.push_back(&step);
      if (!best || plan->steps.size() < best->steps.size()) best = plan;
    }
    return best;
  }

  [[nodiscard]] std::string obstacle(std::string_view target) const {
    if (!outdated_.empty()) {
      return fmt::format("{}, and {}", outdated_,
                         input_.options.from ? "--from keeps them; leave it out, or name an earlier table"
                                             : "it has no table from which to redo them; start from an earlier file");
    }
    if (!absent_.empty())
      return absent_ + (absent_.starts_with("has no collisions") ? "; give them with --collisions" : "");
    if (!missing_.empty()) return fmt::format("the column {} is missing", fmt::join(missing_, " or "));
    return fmt::format("has no table from which to make {}{}; 'driftlane info' lists its tables", target,
                       input_.options.until ? "" : " or hits");
  }

  const Input& input_;
  const Lineage& lineage_;
  // What stood in the way of the shortest plans.
  std::string outdated_, absent_;
  std::set<std::string> missing_;
};

std::string target_of(const Input& input) {
  const RecoOptions& options = input.options;
  std::string target = options.until.value_or(std::string(input.is_of_pixels ? pixel::Hits::name : V0s::name));
  const auto is_any_step = [&](const auto& holds) {
    return std::ranges::any_of(all_steps(), [&](const Step& step) { return is_for(step, input) && holds(step); });
  };
  for (const auto& [option, table] : {std::pair{"--until", std::optional(target)}, {"--from", options.from}}) {
    if (table &&
        !is_any_step([&, &table = table](const Step& step) { return step.makes(*table) || step.takes(*table); }))
      throw UsageError(
          fmt::format("{} {} is not possible for {} data", option, *table, input.is_of_pixels ? "pixel" : "TPC"));
  }
  return target;
}

/// A table goes along only with those of the input that it has indices into. Particles lose their collision instead.
bool has_its_targets(const Input& input, std::string_view table, const Plan& plan) {
  return table == "particles" ||
         std::ranges::all_of(io::catalogue().at(table).columns, [&](const io::DeclaredColumn& column) {
           const std::string_view target = column.indexed_table;
           return column.are_labels || !input.home_of(table)->has_column(table, column.name) ||
                  input.home_of(target) == nullptr || plan.keeps(target) ||
                  std::ranges::any_of(plan.steps, [&](const Step* step) { return step->extends(target); }) ||
                  (target == tpc::Clusters::name && plan.keeps(tpc::Points::name));
         });
}

} // namespace

bool is_bulky(std::string_view table) {
  return table == tpc::Compressed::name || table == tpc::Digits::name || table == pixel::Digis::name ||
         table == pixel::InputDigis::name;
}

bool Plan::takes(std::string_view table) const {
  return std::ranges::any_of(taken, [&](const Step::Input& input) { return input.table.name == table; });
}

bool Plan::packs_away(std::string_view table) const {
  const auto is_from_tracker = [&](const Step& step) {
    return step.makes(tpc::TrackClusters::name) && step.makes(table);
  };
  return steps.back()->compresses() && (table == tpc::Clusters::name || table == tpc::ClusterLabels::name ||
                                        std::ranges::any_of(all_steps(), is_from_tracker));
}

bool Plan::keeps(std::string_view table) const { return std::ranges::count(kept, table) > 0; }

bool Plan::runs(std::string_view section) const { return std::ranges::count(steps, section, &Step::section) > 0; }

Plan make_plan(const Input& input, RunConditions& conditions) {
  const std::string target = target_of(input);
  if (target == tpc::Compressed::name && input.home_of(target) != nullptr)
    throw io::FileError(input.name(),
                        "is compressed already; to compress it otherwise, first go back with --until clusters");
  const Lineage unchanged(input, conditions, nullptr);
  if (const auto& from = input.options.from; from && input.tables) {
    const auto takes_both = [&](const Step& step) { return step.makes(target) && step.takes(*from); };
    const bool decompresses = from == tpc::Compressed::name && target != *from;
    if (!decompresses && !unchanged.follows(target, *from) && std::ranges::none_of(all_steps(), takes_both))
      throw UsageError("--until must name a later stage than --from");
    static_cast<void>(input.tables->table_rows(*from));
  }
  const Plan usual = Planner(input, unchanged).plan(target);
  const Lineage lineage(input, conditions, &usual);
  Planner planner(input, lineage);
  Plan plan = planner.plan(target);
  if (plan.steps == usual.steps) plan.why_redone.clear();

  for (const auto& [table, declaration] : io::catalogue()) {
    if (plan.steps.back()->compresses() && lineage.follows(table, Tracks::name)) continue; // They will be redone.
    if (input.home_of(table) != nullptr && !is_bulky(table) && !plan.packs_away(table) && planner.stands(table, plan))
      plan.kept.emplace_back(table);
  }
  const Plan with_all = plan;
  std::erase_if(plan.kept, [&](std::string_view table) { return !has_its_targets(input, table, with_all); });
  for (const Step& step : all_steps()) {
    const bool is_replaced = input.collisions && step.makes(Collisions::name);
    const bool is_in_bytes = plan.takes(tpc::Compressed::name) && step.makes(tpc::Clusters::name);
    if (!plan.runs(step.section) && !is_replaced && (is_in_bytes || planner.stands(step.result.name, plan)))
      plan.recorded_sections.push_back(step.section);
  }
  for (const Step* const step : plan.steps) {
    if (!usual.runs(step->section)) conditions.configuration.fall_back_on(conditions.record, step->section);
  }
  return plan;
}

} // namespace driftlane::app
// NOLINTEND(misc-no-recursion)
