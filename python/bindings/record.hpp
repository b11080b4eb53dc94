#pragma once

// Settings and conditions as Python classes with no setters, and with a keyword for each member.

#include "io/text.hpp"
#include "members.hpp"

namespace driftlane::python {

template <class Info>
concept IsChoice = std::is_enum_v<typename Info::value_type>;

/// `'a', 'b'`
template <IsChoice Info> std::string choices_of(const Info& info) {
  std::string text;
  for (const std::string_view choice : info.choices) text.append(text.empty() ? "'" : ", '").append(choice).append("'");
  return text;
}

template <class Info> std::string annotation_of(const Info& info, bool given) {
  if constexpr (IsChoice<Info>) {
    return "typing.Literal[" + choices_of(info) + "]";
  } else {
    bool may_be_none = false; // NOLINT(misc-const-correctness): settings change it.
    if constexpr (requires { info.is_optional; }) may_be_none = info.is_optional;
    return annotation<typename Info::value_type>(given) + (may_be_none ? " | None" : "");
  }
}

template <class Info> nb::object member_to_python(const Info& info, const typename Info::value_type& value) {
  if constexpr (IsChoice<Info>) {
    return to_str(info.choices[static_cast<std::size_t>(value)]);
  } else {
    return to_python(value);
  }
}

template <class Info, class T = Info::value_type>
T member_from_python(const Info& info, nb::handle value, const std::string& label) {
  if constexpr (IsChoice<Info>) {
    const auto choice = io::choice_named<T>(info.choices, nb::str(value).c_str());
    if (!choice) refuse(value, label, "one of " + choices_of(info));
    return *choice;
  } else {
    if constexpr (std::same_as<T, float>) {
      if constexpr (requires { info.is_optional; }) {
        if (info.is_optional && value.is_none()) return unstated;
      } else if (value.is_none()) { // Conditions are checked when they are used.
        return unstated;
      }
    }
    return from_python<T>(value, label);
  }
}

template <class T> nb::dict to_dict(const T& record) {
  nb::dict values;
  for_each_member(
      record, [&](const auto& info, const auto& value) { values[to_str(info.name)] = member_to_python(info, value); });
  return values;
}

/// Throws `SettingError` for a name that is unknown, or a value that is not allowed.
template <class T> [[nodiscard]] T changed(T record, const nb::dict& changes) {
  nb::list names;
  std::string prefix;
  if constexpr (Settings<T>) prefix.append(T::section).append(".");
  for_each_member(record, [&](const auto& info, auto& value) {
    const nb::str name = to_str(info.name);
    names.append(name);
    if (changes.contains(name)) value = member_from_python(info, changes[name], prefix + name.c_str());
  });
  imported("driftlane._keywords", "check_keywords")(changes, names, prefix);
  if constexpr (Settings<T>) check_settings(record);
  return record;
}

/// The members as a signature's keywords, and as a docstring's section. Defaults that are not plain are `...`.
struct Keywords {
  std::string parameters, description;

  template <class T> [[nodiscard]] static Keywords of(bool with_defaults) {
    Keywords keywords{"", "\n\nKeyword Args:"};
    const T defaults{};
    for_each_member(defaults, [&]<class Value>(const auto& info, const Value& value) {
      std::string shown = "..."; // NOLINT(misc-const-correctness): scalars change it.
      keywords.description.append("\n    ").append(info.name).append(": ").append(info.meaning).append(".");
      if constexpr (std::is_scalar_v<Value>) {
        const std::string text = nb::repr(member_to_python(info, value)).c_str();
        keywords.description += " Default: " + text + ".";
        if (with_defaults && text != "inf") shown = text; // That is no literal.
      }
      keywords.parameters.append(", ").append(info.name).append(": " + annotation_of(info, true) + " = " + shown);
    });
    return keywords;
  }
};

/// The start of a signature that takes settings as an object, as keywords, or both.
template <class T> std::string settings_parameter() { return "settings: " + annotation<T>(true) + " | None = None"; }

template <class T> nb::class_<T> bind_record(nb::module_& scope, const char* name, const std::string& summary) {
  const Keywords keywords = Keywords::of<T>(true);
  nb::class_<T> type(scope, name, (summary + keywords.description).c_str());
  const auto construct = [](T* self, const nb::kwargs& values) { new (self) T(changed(T{}, values)); };
  type.def("__init__", construct, nb::sig(("def __init__(self, *" + keywords.parameters + ") -> None").c_str()))
      .def(
          "replace", [](const T& self, const nb::kwargs& changes) { return changed(self, changes); },
          nb::sig(("def replace(self, *" + Keywords::of<T>(false).parameters + ") -> typing.Self").c_str()),
          "A copy with other values.")
      .def("to_dict", &to_dict<T>, nb::sig("def to_dict(self) -> dict[str, typing.Any]"), "Every keyword's value.")
      .def("__getstate__", &to_dict<T>, nb::sig("def __getstate__(self) -> dict[str, typing.Any]"))
      .def(
          "__setstate__", [](T* self, const nb::dict& values) { new (self) T(changed(T{}, values)); },
          nb::sig("def __setstate__(self, state: dict[str, typing.Any], /) -> None"))
      .def("__eq__",
           [](nb::handle self, nb::handle other) {
             return nb::cast<bool>(imported("driftlane._keywords", "are_equal")(self, other));
           })
      .def("__repr__", [](nb::handle self) { return nb::str(imported("driftlane._keywords", "describe")(self)); });
  type.attr("__hash__") = nb::none();

  const T defaults{};
  for_each_member(defaults, [&](const auto& info, const auto& /*value*/) {
    const std::string member(info.name);
    type.def_prop_ro(
        member.c_str(), [info](const T& self) { return member_to_python(info, self.*info.member); },
        nb::sig(("def " + member + "(self, /) -> " + annotation_of(info, false)).c_str()),
        std::string(info.meaning).c_str());
  });
  return type;
}

} // namespace driftlane::python
