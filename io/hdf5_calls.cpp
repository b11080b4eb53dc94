#include "io/hdf5_calls.hpp"

#include "io/hdf5.hpp"

#include <bit>
#include <string_view>

namespace driftlane::io {
namespace {

/// A failed system call comes with a dump of its arguments, of which only the system's message helps.
std::string_view gist(std::string_view description) {
  constexpr std::string_view marker = "error message = '";
  const std::size_t found = description.find(marker);
  if (found == std::string_view::npos) return description;
  description.remove_prefix(found + marker.size());
  return description.substr(0, description.find('\''));
}

herr_t keep_first(unsigned /*depth*/, const H5E_error2_t* error, void* data) {
  auto& cause = *static_cast<std::string*>(data);
  // The search for a missing filter fails first, but it is the filter's name that helps.
  if (cause.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN) cause = gist(error->desc);
  return 0;
}

herr_t keep_innermost(hid_t stack, void* cause) { return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_first, cause); }

} // namespace

void skip_hdf5_clean_up_at_exit() { H5dont_atexit(); }

Hdf5ErrorTrap::Hdf5ErrorTrap() {
  H5Eget_auto2(H5E_DEFAULT, &previous_handler_, &previous_data_);
  H5Eset_auto2(H5E_DEFAULT, keep_innermost, &cause_);
}

Hdf5ErrorTrap::~Hdf5ErrorTrap() { H5Eset_auto2(H5E_DEFAULT, previous_handler_, previous_data_); }

hid_t native_type(const RowType& type) {
  if (type.kind == RowType::Kind::real) return type.bytes == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const auto by_size = type.kind == RowType::Kind::signed_integer
                           ? std::array{H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64}
                           : std::array{H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64};
  return by_size.at(std::countr_zero(type.bytes));
}

h5::Selection select_rows(const h5::DataSet& dataset, RowRange rows) {
  std::vector<std::size_t> shape = dataset.getDimensions();
  std::vector<std::size_t> offset(shape.size());
  shape.at(0) = rows.size;
  offset.at(0) = rows.first;
  return dataset.select(offset, shape);
}

h5::FileAccessProps without_locks() {
  struct NoLocks {
    static void apply(hid_t list) { H5Pset_file_locking(list, false, true); }
  };
  h5::FileAccessProps properties;
  properties.add(NoLocks{});
  return properties;
}

} // namespace driftlane::io
