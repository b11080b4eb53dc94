#include "io/hdf5.hpp"

#include "io/hdf5_errors.hpp"

#include <fmt/format.h>
#include <highfive/H5File.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace driftlane::io {
namespace {

namespace h5 = HighFive;

/// Holds every 64-bit integer and every double, so any stored number can be judged as one.
using AnyNumber = long double;
static_assert(std::numeric_limits<AnyNumber>::digits >= 64);

constexpr std::size_t fewest_chunk_rows = 1 << 12;
constexpr std::size_t most_chunk_rows = 1 << 16;
/// Deflate packs at most 1032 bytes into one.
constexpr std::size_t most_rows_per_file_byte = 1032;

/// Runs `action`, and reports HDF5's errors as "FILE: failure: cause".
template <class Action> auto guarded(const Path& path, std::string_view failure, Action action) {
  const Hdf5ErrorTrap trap;
  try {
    return action();
  } catch (const h5::Exception& error) {
    throw FileError(path, fmt::format("{}: {}", failure, trap.cause().empty() ? error.what() : trap.cause()));
  }
}

constexpr std::string_view damaged = "the HDF5 file is damaged or truncated";
constexpr std::string_view unwritable = "cannot be written";

/// Calls `visit` with a value of the C++ type that `type` describes.
template <class Visitor> void with_number_type(RowType type, Visitor visit) {
  const auto try_each = [&](auto... numbers) {
    const auto matches = [&](RowType other) { return other.kind == type.kind && other.bytes == type.bytes; };
    ((matches(row_type<decltype(numbers)>()) ? visit(numbers) : void()), ...);
  };
  try_each(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{}, std::int16_t{},
           std::int32_t{}, std::int64_t{}, float{}, double{});
}

h5::DataType data_type(RowType type) {
  h5::DataType result;
  with_number_type(type, [&]<class T>(T) { result = h5::create_datatype<T>(); });
  return result;
}

/// h5py stores booleans as an enumeration.
bool is_numeric(const h5::DataType& type) {
  using enum h5::DataTypeClass;
  return type.getClass() == Integer || type.getClass() == Float || type.getClass() == Enum;
}

std::string type_name(const h5::DataType& type) {
  const std::size_t bits = 8 * type.getSize();
  switch (type.getClass()) {
  case h5::DataTypeClass::Float: return fmt::format("float{}", bits);
  case h5::DataTypeClass::Integer:
    return fmt::format("{}int{}", H5Tget_sign(type.getId()) == H5T_SGN_NONE ? "u" : "", bits);
  default: return type.string();
  }
}

std::vector<std::size_t> shape_of(std::size_t rows, RowType type) {
  if (type.width == 1) return {rows};
  return {rows, type.width};
}

h5::Selection select(const h5::DataSet& dataset, RowRange range, RowType type) {
  const auto shape = shape_of(range.size, type);
  std::vector<std::size_t> offset(shape.size());
  offset.front() = range.first;
  return dataset.select(offset, shape);
}

template <class T> bool holds(AnyNumber value) {
  const bool in_range = value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max();
  if constexpr (std::is_floating_point_v<T>) {
    return in_range || !std::isfinite(value);
  } else {
    return in_range && static_cast<T>(value) == value;
  }
}

/// Converts up to the first value that `type` does not hold, and returns how many came before it.
std::size_t narrow(std::span<const AnyNumber> from, RowType type, void* to) {
  std::size_t i = 0;
  with_number_type(type, [&]<class T>(T) {
    for (; i < from.size() && holds<T>(from[i]); ++i) static_cast<T*>(to)[i] = static_cast<T>(from[i]);
  });
  return i;
}

/// A link that leads nowhere is no child.
bool has_child(const h5::Group& group, const std::string& name, h5::ObjectType type) {
  return group.exist(name) && H5Oexists_by_name(group.getId(), name.c_str(), H5P_DEFAULT) > 0 &&
         group.getObjectType(name) == type;
}

std::vector<std::string> children(const h5::Group& group, h5::ObjectType type) {
  std::vector<std::string> names = group.listObjectNames();
  std::erase_if(names, [&](const std::string& name) { return !has_child(group, name, type); });
  return names;
}

template <class T> T value_of(const h5::Attribute& attribute) {
  T value{};
  attribute.read_raw(&value);
  return value;
}

} // namespace

bool has_hdf5_signature(const Path& path) {
  const Hdf5ErrorTrap silence;
  return H5Fis_hdf5(path.c_str()) > 0;
}

struct Hdf5Reader::File {
  h5::Group root;
  std::size_t size;
};

Hdf5Reader::Hdf5Reader(Path path) : path_(std::move(path)) {
  const std::size_t size = check_input(path_);
  if (!has_hdf5_signature(path_)) throw FileError(path_, "not an HDF5 file");
  file_ = guarded(path_, damaged, [&] {
    return std::make_shared<File>(File{h5::File(path_.string(), h5::File::ReadOnly).getGroup("/"), size});
  });
}

bool Hdf5Reader::has_table(std::string_view table) const {
  return guarded(path_, damaged, [&] { return has_child(file_->root, std::string(table), h5::ObjectType::Group); });
}

bool Hdf5Reader::has_dataset(std::string_view name) const {
  return guarded(path_, damaged, [&] { return has_child(file_->root, std::string(name), h5::ObjectType::Dataset); });
}

bool Hdf5Reader::has_column(std::string_view table, std::string_view column) const {
  return has_table(table) && guarded(path_, damaged, [&] {
           return has_child(file_->root.getGroup(std::string(table)), std::string(column), h5::ObjectType::Dataset);
         });
}

std::vector<std::string> Hdf5Reader::tables() const {
  return guarded(path_, damaged, [&] { return children(file_->root, h5::ObjectType::Group); });
}

std::vector<std::string> Hdf5Reader::columns(std::string_view table) const {
  return guarded(path_, damaged,
                 [&] { return children(file_->root.getGroup(std::string(table)), h5::ObjectType::Dataset); });
}

std::size_t Hdf5Reader::rows(const std::string& column) const {
  const auto shape = guarded(path_, damaged, [&] { return file_->root.getDataSet(column).getDimensions(); });
  const std::size_t rows = shape.empty() ? 0 : shape.front();
  if (rows > file_->size * most_rows_per_file_byte) {
    throw FileError(path_, fmt::format("{} claims {} rows, more than {} bytes can hold", column, rows, file_->size));
  }
  return rows;
}

std::string Hdf5Reader::stored_type(const std::string& column) const {
  return guarded(path_, damaged, [&] {
    const h5::DataSet dataset = file_->root.getDataSet(column);
    const auto shape = dataset.getDimensions();
    std::string text = type_name(dataset.getDataType());
    for (std::size_t axis = 1; axis < shape.size(); ++axis) text += fmt::format(" x {}", shape[axis]);
    return text;
  });
}

void Hdf5Reader::read_column(const std::string& column, RowRange range, RowType type, void* values) const {
  const std::size_t n_rows = rows(column);
  guarded(path_, column + " cannot be read", [&] {
    const h5::DataSet dataset = file_->root.getDataSet(column);
    const h5::DataType wanted = data_type(type);
    if (!is_numeric(dataset.getDataType())) throw FileError(path_, column + " does not hold numbers");
    if (range.size == 0 && (n_rows > 0 || dataset.getElementCount() == 0)) return;
    if (dataset.getDimensions() != shape_of(n_rows, type)) {
      throw FileError(path_, type.width == 1 ? column + " must have one dimension"
                                             : fmt::format("{} must have the shape N x {}", column, type.width));
    }
    if (dataset.getDataType() == wanted) {
      select(dataset, range, type).read_raw(static_cast<std::byte*>(values), wanted);
      return;
    }

    // HDF5's own conversions clip and truncate without a word.
    std::vector<AnyNumber> numbers;
    for_each_block(range, [&](RowRange block) {
      numbers.resize(block.size * type.width);
      select(dataset, block, type).read_raw(numbers.data());
      const std::size_t byte = (block.first - range.first) * type.width * type.bytes;
      const std::size_t done = narrow(numbers, type, static_cast<std::byte*>(values) + byte);
      if (done < numbers.size()) {
        throw FileError(path_, fmt::format("{} is {} in row {}, which {} cannot hold", column,
                                           static_cast<double>(numbers[done]), block.first + done / type.width,
                                           type_name(wanted)));
      }
    });
  });
}

std::optional<double> Hdf5Reader::number(const std::string& attribute) const {
  return guarded(path_, damaged, [&]() -> std::optional<double> {
    if (!file_->root.hasAttribute(attribute)) return std::nullopt;
    const h5::Attribute stored = file_->root.getAttribute(attribute);
    if (!is_numeric(stored.getDataType()) || stored.getSpace().getElementCount() != 1) {
      throw FileError(path_, "the attribute " + attribute + " is not a single number");
    }
    return value_of<double>(stored);
  });
}

std::vector<float> Hdf5Reader::numbers(const std::string& attribute) const {
  return guarded(path_, damaged, [&] {
    std::vector<float> values;
    if (!file_->root.hasAttribute(attribute)) return values;
    const h5::Attribute stored = file_->root.getAttribute(attribute);
    if (!is_numeric(stored.getDataType()) || stored.getSpace().getElementCount() == 0 ||
        stored.getSpace().getElementCount() > stored.getStorageSize())
      throw FileError(path_, "the attribute " + attribute + " is not an array of numbers");
    values.resize(stored.getSpace().getElementCount());
    stored.read_raw(values.data());
    return values;
  });
}

std::optional<std::string> Hdf5Reader::text(const std::string& attribute) const {
  return guarded(path_, damaged, [&]() -> std::optional<std::string> {
    if (!file_->root.hasAttribute(attribute)) return std::nullopt;
    const h5::Attribute stored = file_->root.getAttribute(attribute);
    if (stored.getDataType().getClass() != h5::DataTypeClass::String || stored.getSpace().getElementCount() != 1)
      throw FileError(path_, "the attribute " + attribute + " is not a text");
    const auto padded = stored.read<std::string>();
    return padded.substr(0, padded.find('\0'));
  });
}

std::vector<std::pair<std::string, std::string>> Hdf5Reader::attributes() const {
  return guarded(path_, damaged, [&] {
    std::vector<std::pair<std::string, std::string>> result;
    for (const std::string& name : file_->root.listAttributeNames()) {
      const h5::Attribute stored = file_->root.getAttribute(name);
      const h5::DataType type = stored.getDataType();
      if (stored.getSpace().getElementCount() != 1) continue;
      if (type.getClass() == h5::DataTypeClass::String) {
        result.emplace_back(name, stored.read<std::string>());
      } else if (type == h5::create_datatype<float>()) {
        result.emplace_back(name, fmt::to_string(value_of<float>(stored)));
      } else if (is_numeric(type)) {
        result.emplace_back(name, fmt::to_string(value_of<double>(stored)));
      }
    }
    return result;
  });
}

struct Hdf5Writer::File : h5::File {
  using h5::File::File;
};

Hdf5Writer::Hdf5Writer(const Path& path) : pending_(path) {
  file_ = guarded(path, unwritable,
                  [&] { return std::make_unique<File>(pending_.temporary().string(), h5::File::Truncate); });
}

Hdf5Writer::~Hdf5Writer() {
  const Hdf5ErrorTrap silence;
  file_.reset();
}

void Hdf5Writer::append(const std::string& column, RowType type, const void* values, std::size_t rows) {
  guarded(pending_.target(), unwritable, [&] {
    // With a chunk cache, a full disk would first show when the dataset is closed, which HDF5 does not survive.
    h5::DataSetAccessProps uncached;
    uncached.add(h5::Caching(0, 0));
    if (!file_->exist(column)) {
      const auto chunk = shape_of(std::clamp(rows, fewest_chunk_rows, most_chunk_rows), type);
      h5::DataSetCreateProps properties;
      properties.add(h5::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
      const h5::DataSpace space(shape_of(0, type), shape_of(h5::DataSpace::UNLIMITED, type));
      file_->createDataSet(column, space, data_type(type), properties);
    }
    h5::DataSet dataset = file_->getDataSet(column, uncached);
    const RowRange added{dataset.getDimensions().front(), rows};
    dataset.resize(shape_of(added.end(), type));
    if (values == nullptr || rows == 0) return;
    select(dataset, added, type).write_raw(static_cast<const std::byte*>(values), data_type(type));
  });
}

void Hdf5Writer::set_number(const std::string& name, RowType type, const void* value) {
  guarded(pending_.target(), unwritable, [&] {
    file_->createAttribute(name, h5::DataSpace::Scalar(), data_type(type))
        .write_raw(static_cast<const std::byte*>(value), data_type(type));
  });
}

void Hdf5Writer::set_attribute(const std::string& name, std::string_view text) {
  guarded(pending_.target(), unwritable, [&] { file_->createAttribute(name, std::string(text)); });
}

void Hdf5Writer::commit() {
  guarded(pending_.target(), unwritable, [&] {
    file_->flush(); // Closing would swallow a failure.
    file_.reset();
  });
  pending_.commit();
}

} // namespace driftlane::io
