#include "app/output.hpp"

#include "app/input.hpp"

namespace driftlane::app {

void check_output(const Path& output, const std::vector<Path>& inputs, const std::function<bool()>& is_result) {
  io::check_not_an_input(output, inputs);
  std::error_code missing;
  if (!is_regular_file(output, missing) || file_size(output) == 0) return;
  try {
    if (is_result()) return;
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): what cannot be read is no result.
  }
  throw io::FileError(output,
                      "exists, and is no result of this command; remove it, or choose another name for the output");
}

void check_output(const Path& output, const std::vector<Path>& inputs, std::string_view start) {
  check_output(output, inputs, [&] {
    return std::ranges::equal(io::read_bytes(output, 0, start.size()), std::as_bytes(std::span(start)));
  });
}

io::TableWriter create_tables(const Path& output, const std::vector<Path>& inputs, const Extensions& extensions,
                              const std::function<bool(const io::TableReader&)>& is_result) {
  check_output(output, inputs, [&] {
    const io::TableReader earlier = open_tables(output, extensions);
    return earlier.attributes().contains("program_version") && (!is_result || is_result(earlier));
  });
  return begin_tables(output, inputs, extensions);
}

io::TableWriter begin_tables(const Path& output, const std::vector<Path>& inputs, const Extensions& extensions) {
  const io::Format format = io::format_of(output);
  return format == io::Format::root || format == io::Format::parquet
             ? io::TableWriter(extensions.create(output, inputs))
             : io::TableWriter(output);
}

} // namespace driftlane::app
