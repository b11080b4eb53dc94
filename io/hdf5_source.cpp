#include "io/hdf5.hpp"
#include "io/hdf5_calls.hpp"

#include <bit>
#include <fstream>
#include <optional>
#include <regex>

namespace driftlane::io {
namespace {

constexpr std::string_view damaged = "the HDF5 file is damaged or truncated";
/// Deflate packs at most 1032 bytes into one.
constexpr std::size_t most_rows_per_file_byte = 1032;

/// None unless it is a number that is read without loss. h5py stores booleans as an enumeration, and pandas as bits.
std::optional<RowType> number_type(const h5::DataType& type) {
  using enum RowType::Kind;
  const std::size_t size = type.getSize();
  const H5T_class_t kind = H5Tget_class(type.getId());
  if (kind == H5T_FLOAT) return RowType{real, size <= sizeof(float) ? sizeof(float) : sizeof(double)};
  if (size == 1 && (kind == H5T_BITFIELD || (kind == H5T_ENUM && H5Tget_nmembers(type.getId()) == 2)))
    return RowType{boolean, 1};
  if ((kind != H5T_INTEGER && kind != H5T_ENUM) || size > sizeof(std::uint64_t)) return std::nullopt;
  return RowType{H5Tget_sign(type.getId()) == H5T_SGN_NONE ? unsigned_integer : signed_integer, std::bit_ceil(size)};
}

/// Where a column's values are: in a dataset, or in a member of its records, and maybe in one place of each row.
struct Place {
  std::string dataset;
  std::string member;
  std::optional<std::size_t> part;
  std::size_t n_rows = 0;
  RowType type; ///< Of the whole row.
  bool is_bits = false;

  /// For HDF5 to convert to.
  [[nodiscard]] OwnedType in_memory() const {
    OwnedType number(H5Tcopy(is_bits ? H5T_NATIVE_B8 : native_type(type)));
    if (member.empty()) return number;
    const std::vector<hsize_t> shape(type.shape.begin(), type.shape.end());
    if (!shape.empty()) number = OwnedType(H5Tarray_create2(number.getId(), shape.size(), shape.data()));
    OwnedType record(H5Tcreate(H5T_COMPOUND, type.row_bytes()));
    H5Tinsert(record.getId(), member.c_str(), 0, number.getId());
    return record;
  }
};

/// None if it does not hold numbers.
std::optional<Place> place_of(const h5::DataSet& dataset, const h5::DataType& stored, const std::string& member = "") {
  const std::vector<std::size_t> shape = dataset.getDimensions();
  const bool is_array = !member.empty() && H5Tget_class(stored.getId()) == H5T_ARRAY;
  const h5::DataType number = is_array ? OwnedType(H5Tget_super(stored.getId())) : stored;
  auto type = number_type(number);
  if (!type || shape.empty()) return std::nullopt;
  type->shape.assign(shape.begin() + 1, shape.end());
  if (is_array) {
    std::vector<hsize_t> lengths(H5Tget_array_ndims(stored.getId()));
    H5Tget_array_dims2(stored.getId(), lengths.data());
    type->shape.assign(lengths.begin(), lengths.end());
  }
  return Place{dataset.getPath(), member, {}, shape.front(), *type, H5Tget_class(number.getId()) == H5T_BITFIELD};
}

/// A link that leads nowhere is no child.
std::vector<std::string> children(const h5::Group& group, h5::ObjectType type) {
  std::vector<std::string> names = group.listObjectNames();
  std::erase_if(names, [&](const std::string& name) {
    return H5Oexists_by_name(group.getId(), name.c_str(), H5P_DEFAULT) <= 0 || group.getObjectType(name) != type;
  });
  return names;
}

std::string unpadded(const std::string& text) { return text.substr(0, text.find('\0')); }

/// None for a kind that driftlane does not write.
std::optional<Attribute> value_of(const h5::Attribute& stored) {
  const std::size_t n = stored.getSpace().getElementCount();
  if (n == 1 && stored.getDataType().getClass() == h5::DataTypeClass::String)
    return unpadded(stored.read<std::string>());
  const auto type = number_type(stored.getDataType());
  if (!type || n == 0 || n > stored.getStorageSize() || H5Tget_class(stored.getDataType().getId()) == H5T_BITFIELD)
    return std::nullopt;
  const auto single = [&](auto value) -> Attribute { return stored.read_raw(&value), value; };
  if (n == 1 && type->kind != RowType::Kind::real) return single(std::int64_t{});
  if (n == 1) return type->bytes == sizeof(float) ? single(float{}) : single(double{});
  std::vector<double> values(n);
  stored.read_raw(values.data());
  return values;
}

/// The texts in a list that Python has pickled in its protocol 0.
std::vector<std::string> pickled_names(const std::string& pickle) {
  static const std::regex item("[a\n]V([^\n]{1,256})");
  return {std::sregex_token_iterator(pickle.begin(), pickle.end(), item, 1), std::sregex_token_iterator()};
}

class Hdf5Source final : public Source {
public:
  explicit Hdf5Source(const Path& path) : file_size_(check_input(path)) {
    files = {path};
    if (!has_hdf5_signature(path)) throw FileError(path, "not an HDF5 file");
    guarded(path, damaged, [&] {
      root_ = open_root(path);
      for (const std::string& name : root_.listAttributeNames()) {
        if (const auto value = value_of(root_.getAttribute(name))) attributes[name] = *value;
      }
      for (const std::string& name : children(root_, h5::ObjectType::Group)) list_group(name, root_.getGroup(name));
      for (const std::string& name : children(root_, h5::ObjectType::Dataset)) {
        if (!are_records(root_.getDataSet(name))) continue;
        tables.push_back({name});
        list_records(root_.getDataSet(name));
      }
    });
  }

  [[nodiscard]] std::size_t rows(std::string_view table, std::string_view column) const override {
    const std::size_t n_rows = places_.at(column_path(table, column)).n_rows;
    check_claim(table, column, n_rows, 1);
    return n_rows;
  }

  [[nodiscard]] AnyColumn read(std::string_view table, std::string_view column, RowRange range) const override {
    const std::string label = column_path(table, column);
    const Place& place = places_.at(label);
    check_claim(table, column, range.size, place.type.width());
    const auto read_rows = [&](RowRange block, std::byte* to) {
      guarded(files.front(), label + " cannot be read", [&] {
        const h5::DataSet dataset = root_.getDataSet(place.dataset);
        select_rows(dataset, block).read_raw(to, place.in_memory());
      });
    };
    if (!place.part) return AnyColumn::filled(place.type, range.size, [&](std::byte* to) { read_rows(range, to); });

    const std::size_t size = place.type.bytes, step = place.type.row_bytes();
    return AnyColumn::filled({place.type.kind, size}, range.size, [&, start = *place.part * size](std::byte* to) {
      for_each_block(range, [&](RowRange block) {
        std::vector<std::byte> whole(block.size * step);
        read_rows(block, whole.data());
        for (std::size_t at = start; at < whole.size(); at += step) to = std::copy_n(&whole[at], size, to);
      });
    });
  }

private:
  /// Clusters' file systems often refuse locks. But where this process has the file open already, as through h5py,
  /// HDF5 demands the same kind of lock.
  static h5::Group open_root(const Path& path) {
    try {
      const Hdf5ErrorTrap silence;
      return h5::File(path.string(), h5::File::ReadOnly, without_locks()).getGroup("/");
    } catch (const h5::FileException&) {
      return h5::File(path.string(), h5::File::ReadOnly).getGroup("/");
    }
  }

  static bool are_records(const h5::DataSet& dataset) {
    return dataset.getDataType().getClass() == h5::DataTypeClass::Compound && dataset.getDimensions().size() == 1;
  }

  void check_claim(std::string_view table, std::string_view column, std::size_t n_rows, std::size_t width) const {
    if (n_rows == 0 || width <= file_size_ * most_rows_per_file_byte / n_rows) return;
    throw FileError(files.front(),
                    fmt::format("{}/{} claims {} rows{}, more than {} bytes can hold", table, column, n_rows,
                                width > 1 ? fmt::format(" of {} numbers", width) : "", file_size_));
  }

  /// To the table that was listed last.
  void add(const std::string& column, const std::optional<Place>& place) {
    (place ? tables.back().columns : tables.back().others).push_back(column);
    if (place) places_.emplace(column_path(tables.back().table, column), *place);
  }

  /// pandas keeps the columns of each type side by side.
  void add_block(const std::vector<std::string>& columns, std::optional<Place> place) {
    if (place && place->type.width() != columns.size()) place.reset();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (place) place->part = i;
      add(columns[i], place);
    }
  }

  void list_records(const h5::DataSet& dataset) {
    const h5::CompoundType record(dataset.getDataType());
    for (const auto& member : record.getMembers()) {
      const auto place = place_of(dataset, member.base_type, member.name);
      if (member.name.starts_with("values_block_") && dataset.hasAttribute(member.name + "_kind")) {
        add_block(pickled_names(dataset.getAttribute(member.name + "_kind").read<std::string>()), place);
      } else if (member.name != "index" || !dataset.hasAttribute("index_kind")) {
        add(member.name, place);
      }
    }
  }

  void list_group(const std::string& name, const h5::Group& group) {
    tables.push_back({name});
    const bool is_of_pandas = group.hasAttribute("pandas_type");
    for (const std::string& child : children(group, h5::ObjectType::Dataset)) {
      const h5::DataSet dataset = group.getDataSet(child);
      if (!is_of_pandas) {
        add(child, place_of(dataset, dataset.getDataType()));
      } else if (are_records(dataset)) {
        list_records(dataset);
      } else if (child.ends_with("_values")) {
        const h5::DataSet items = group.getDataSet(child.substr(0, child.rfind('_')) + "_items");
        auto columns = items.read<std::vector<std::string>>();
        std::ranges::transform(columns, columns.begin(), unpadded);
        // With no rows, pandas stores one dummy value, and the true shape beside it.
        const Place empty{.type = {.shape = {columns.size()}}};
        add_block(columns, dataset.hasAttribute("shape") ? empty : place_of(dataset, dataset.getDataType()));
      }
    }
  }

  std::size_t file_size_;
  h5::Group root_;
  std::map<std::string, Place> places_; // By "table/column".
};

} // namespace

bool has_hdf5_signature(const Path& path) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  std::ifstream file(path, std::ios::binary);
  std::string start(signature.size(), '\0');
  // A block of the user's own may come first, of 512 bytes times a power of two.
  for (std::streamoff offset = 0; file.seekg(offset).read(start.data(), std::ssize(start));
       offset = std::max<std::streamoff>(512, 2 * offset)) {
    if (start == signature) return true;
  }
  return false;
}

std::shared_ptr<Source> open_hdf5(const Path& path) { return std::make_shared<Hdf5Source>(path); }

} // namespace driftlane::io
