#include "extensions.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

namespace driftlane::python {
namespace {

using app::Path;

/// Runs `action` with the GIL. Our own errors come back as what they were, so that C++ can handle them.
template <class Action> auto in_python(Action action) {
  std::fflush(stdout);
  const nb::gil_scoped_acquire acquired;
  try {
    return action();
  } catch (const nb::python_error& error) {
    const std::string what = nb::str(error.value()).c_str();
    if (error.matches(imported("driftlane._core", "FileError"))) throw io::FileError(what);
    if (error.matches(imported("driftlane._core", "InputError"))) throw InputError(what);
    throw;
  }
}

/// Not as a `pathlib.Path`, which would fold the double slash of a URL.
nb::object as_text(const Path& path) { return nb::steal(PyUnicode_DecodeFSDefault(path.c_str())); }

/// Holds an object, and closes it in the end.
class Closing {
public:
  explicit Closing(nb::object held) : object(std::move(held)) {}
  Closing(const Closing&) = delete;
  Closing& operator=(const Closing&) = delete;
  ~Closing() {
    const nb::gil_scoped_acquire acquired;
    const nb::error_scope pending;
    Py_XDECREF(PyObject_CallMethod(object.ptr(), "close", nullptr));
    PyErr_Clear(); // What failed may fail again as it closes; the first cause is the one to tell.
    object.reset();
  }

  nb::object object;
};

class PythonSource final : public io::Source {
public:
  explicit PythonSource(const nb::object& source) : source_(source) {
    for (const nb::handle file : source.attr("files")) files.push_back(nb::cast<Path>(file));
    attributes = attributes_from(source.attr("attributes"));
    for (const auto [name, listing] : nb::cast<nb::dict>(source.attr("tables"))) {
      using Names = std::vector<std::string>;
      tables.push_back({nb::cast<std::string>(name), nb::cast<Names>(listing.attr("columns")),
                        nb::cast<Names>(listing.attr("others"))});
      n_rows_[tables.back().table] = nb::cast<std::size_t>(listing.attr("n_rows"));
    }
  }

  [[nodiscard]] std::size_t rows(std::string_view table, std::string_view /*column*/) const override {
    return n_rows_.at(std::string(table));
  }

  [[nodiscard]] io::AnyColumn read(std::string_view table, std::string_view column, io::RowRange range) const override {
    return in_python([&] {
      const std::string label = io::column_path(table, column);
      io::AnyColumn values =
          column_from(source_.object.attr("read")(table, column, nb::slice(range.first, range.end())), label);
      if (values.size() != range.size) throw io::FileError(files.front(), label + " is shorter than its table");
      return values;
    });
  }

private:
  Closing source_;
  std::map<std::string, std::size_t> n_rows_;
};

class PythonSink final : public io::Sink {
public:
  explicit PythonSink(const nb::object& sink) : sink_(sink) {}

  void append(const io::AnyTable& table) override {
    in_python(
        [&] { sink_.object.attr("append")(table_to_python(table), attributes_to_python(attributes), main_table); });
  }
  void commit() override {
    in_python([&] { sink_.object.attr("commit")(); });
  }

private:
  Closing sink_;
};

nb::object extension(const char* name) { return imported("driftlane._extensions", name); }

class PythonExtensions final : public app::Extensions {
public:
  [[nodiscard]] std::shared_ptr<io::Source> open(const Path& path) const override {
    return in_python([&] { return std::make_shared<PythonSource>(extension("open_source")(as_text(path))); });
  }

  [[nodiscard]] std::unique_ptr<io::Sink> create(const Path& path, const std::vector<Path>& inputs) const override {
    return in_python([&] { return std::make_unique<PythonSink>(extension("create_sink")(path, inputs)); });
  }

  [[nodiscard]] Chunks open_alice(const Path& path, const app::AliceOptions& options) const override {
    return in_python([&]() -> Chunks {
      const auto field = options.bz_tesla ? std::optional(as_written(*options.bz_tesla)) : std::nullopt;
      const nb::object chunks = extension("open_alice")(
          as_text(path), options.keep, options.directory, field, "unassigned"_a = options.with_unassigned,
          "stored"_a = options.with_stored, "drift_cm_per_bin"_a = as_written(options.drift_cm_per_bin));
      if (chunks.is_none()) return {};
      return [held = std::make_shared<Closing>(chunks)] {
        return in_python([&]() -> std::shared_ptr<io::Source> {
          const nb::object chunk = imported("builtins", "next")(held->object, nb::none());
          return chunk.is_none() ? nullptr : std::make_shared<PythonSource>(chunk);
        });
      };
    });
  }

  [[nodiscard]] std::optional<CmsEvents> open_cms(const Path& path) const override {
    return in_python([&]() -> std::optional<CmsEvents> {
      const nb::object file = imported("driftlane._cms", "open_if_raw")(as_text(path));
      if (file.is_none()) return std::nullopt;
      const auto read = [held = std::make_shared<Closing>(file)](io::RowRange events) {
        return in_python([&] {
          const auto packed = nb::cast<nb::bytes>(held->object.attr("packed")(events.first, events.end()));
          const auto* const first = static_cast<const std::byte*>(packed.data());
          return std::vector(first, first + packed.size());
        });
      };
      return CmsEvents{nb::len(file), read};
    });
  }

  void write_lists(const app::ListOptions& options) const override {
    in_python([&] {
      imported("driftlane.alice", "write_lists")(options.output, options.ao2d,
                                                 imported("driftlane", "read")(options.result));
    });
  }

  [[nodiscard]] std::string why_no_pictures() const override {
    return in_python([] { return nb::cast<std::string>(extension("why_no_pictures")()); });
  }

  void report(const std::vector<Path>& inputs, const Path& output) const override {
    in_python([&] { imported("driftlane", "report")(inputs, output); });
  }

  [[nodiscard]] bool map(const app::MapOptions& options) const override {
    return in_python([&] {
      return nb::cast<bool>(extension("map_inputs")(
          options.inputs, options.folder, options.for_reco, "split"_a = options.splits, "ending"_a = options.format,
          "device"_a = options.device, "scheduler"_a = options.scheduler, "jobs"_a = options.jobs));
    });
  }
};

} // namespace

const app::Extensions& extensions() {
  static const PythonExtensions all;
  return all;
}

io::Attributes attributes_from(nb::handle source) {
  io::Attributes attributes;
  for (const auto [name, value] : nb::cast<nb::dict>(source)) {
    const auto take = [&, name = name, value = value](auto plain) {
      return nb::try_cast(value, plain) && attributes.insert_or_assign(nb::str(name).c_str(), plain).second;
    };
    static_cast<void>((!PyFloat_Check(value.ptr()) && take(std::int64_t{})) || take(double{}) || take(std::string{}) ||
                      take(std::vector<double>{}));
  }
  return attributes;
}

nb::dict attributes_to_python(const io::Attributes& attributes) {
  nb::dict values;
  for (const auto& [name, value] : attributes) {
    values[to_str(name)] = std::visit(
        []<class T>(const T& plain) -> nb::object {
          if constexpr (std::same_as<T, std::string>) {
            return to_str(plain);
          } else {
            return to_python(plain);
          }
        },
        value);
  }
  return values;
}

} // namespace driftlane::python
