#include "app/input.hpp"

#include "io/hdf5.hpp"
#include "io/tf_files.hpp"

namespace driftlane::app {

InputKind kind_of(const Path& input) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(input, unreadable)) return InputKind::pixel_folder;
  io::check_input(input);
  if (io::has_o2_signature(input)) return InputKind::time_frames;
  // A file that only claims to be HDF5 is best refused by the HDF5 reader.
  const bool is_named_hdf5 = input.extension() == ".h5" || input.extension() == ".hdf5";
  return is_named_hdf5 || io::has_hdf5_signature(input) ? InputKind::tables : InputKind::pages;
}

} // namespace driftlane::app
