#include "app/input.hpp"

#include "io/hdf5.hpp"
#include "io/tf_files.hpp"

#include <cmath>

namespace driftlane::app {

InputKind kind_of(const Path& input) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(input, unreadable)) return InputKind::pixel_folder;
  io::check_input(input);
  if (io::has_o2_signature(input)) return InputKind::time_frames;
  if (input.extension() == ".root")
    throw io::FileError(input, "ROOT files are read by the Python package; try 'driftlane v0s' or 'driftlane convert'");
  // A file that only claims to be HDF5 is best refused by the HDF5 reader.
  const bool is_named_hdf5 = input.extension() == ".h5" || input.extension() == ".hdf5";
  return is_named_hdf5 || io::has_hdf5_signature(input) ? InputKind::tables : InputKind::pages;
}

void check_finite(const Collisions& collisions, const Column<float>& needed, const Path& file, std::size_t first_row) {
  for (std::size_t row = 0; row < collisions.size(); ++row) {
    for (const float value : {collisions.x[row], collisions.y[row], collisions.z[row], needed[row]}) {
      if (!std::isfinite(value))
        throw io::FileError(file,
                            "collisions row " + std::to_string(first_row + row) + " has a value that is not finite");
    }
  }
}

} // namespace driftlane::app
