#include "io/format.hpp"

#include "io/text.hpp"

namespace driftlane::io {

Format format_of(const Path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".h5" || ending == ".hdf5") return Format::hdf5;
  if (ending == ".root") return Format::root;
  return ending == ".parquet" ? Format::parquet : Format::unknown;
}

void check_ending(const Path& path) {
  if (format_of(path) == Format::unknown) throw FileError(path, "the name must end in .h5, .root or .parquet");
}

} // namespace driftlane::io
