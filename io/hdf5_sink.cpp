#include "io/catalogue.hpp"
#include "io/hdf5.hpp"
#include "io/hdf5_calls.hpp"

namespace driftlane::io {
namespace {

constexpr std::string_view unwritable = "cannot be written";

/// A chunk takes its whole room in the file, so the first rows fill theirs evenly.
std::size_t chunk_rows(std::size_t n_first, const RowType& type) {
  const std::size_t weight = std::max<std::size_t>(type.row_bytes() / 64, 1); // Long rows count as several.
  const std::size_t fewest = std::max<std::size_t>((1 << 12) / weight, 1),
                    most = std::max<std::size_t>((1 << 16) / weight, 1);
  const std::size_t n_chunks = n_first / most + 1;
  return std::max((n_first + n_chunks - 1) / n_chunks, fewest);
}

h5::DataType stored_type(const RowType& type) {
  if (type.kind == RowType::Kind::boolean) return h5::create_datatype<bool>();
  return OwnedType(H5Tcopy(native_type(type)));
}

std::vector<std::size_t> shape_of(std::size_t rows, const RowType& type) {
  std::vector<std::size_t> shape = type.shape;
  shape.insert(shape.begin(), rows);
  return shape;
}

class Hdf5Sink final : public Sink {
public:
  /// The temporary is this process's own, so it needs no lock.
  explicit Hdf5Sink(const Path& path) : pending_(path) {
    guarded(path, unwritable, [&] {
      file_ = std::make_unique<h5::File>(pending_.temporary().string(), h5::File::Truncate, without_locks());
    });
  }

  Hdf5Sink(const Hdf5Sink&) = delete;
  Hdf5Sink& operator=(const Hdf5Sink&) = delete;
  ~Hdf5Sink() override {
    const Hdf5ErrorTrap silence;
    file_.reset();
  }

  void append(const AnyTable& table) override {
    for (const auto& [name, values] : table.columns) {
      // Rows that were never written read as zeros, and take no space.
      const bool is_frame_0 = name == frame_column &&
                              std::ranges::all_of(values.bytes(), [](std::byte byte) { return byte == std::byte{}; });
      guarded(pending_.target(), unwritable,
              [&, &name = name, &values = values] { extend(column_path(table.name, name), values, !is_frame_0); });
    }
  }

  void commit() override {
    guarded(pending_.target(), unwritable, [&] {
      for (const auto& [name, value] : attributes) {
        std::visit([&, &name = name](const auto& plain) { file_->createAttribute(name, plain); }, value);
      }
      file_->flush();
      // HighFive's destructor would swallow a failure, so the last reference is dropped here.
      const hid_t id = file_->getId();
      H5Iinc_ref(id);
      file_.reset();
      if (H5Fclose(id) < 0) throw h5::FileException("it cannot be closed");
    });
    pending_.commit();
  }

private:
  void extend(const std::string& column, const AnyColumn& values, bool is_stored) {
    const RowType& type = values.type();
    if (!file_->exist(column)) {
      const auto chunk = shape_of(chunk_rows(values.size(), type), type);
      h5::DataSetCreateProps properties;
      properties.add(h5::Chunking(std::vector<hsize_t>(chunk.begin(), chunk.end())));
      const h5::DataSpace space(shape_of(0, type), shape_of(h5::DataSpace::UNLIMITED, type));
      file_->createDataSet(column, space, stored_type(type), properties);
    }
    // With a chunk cache, a full disk would first show when the dataset is closed, which HDF5 does not survive.
    h5::DataSetAccessProps uncached;
    uncached.add(h5::Caching(0, 0));
    h5::DataSet dataset = file_->getDataSet(column, uncached);
    const RowRange added{dataset.getDimensions().front(), values.size()};
    dataset.resize(shape_of(added.end(), type));
    if (is_stored && added.size > 0) select_rows(dataset, added).write_raw(values.bytes().data(), stored_type(type));
  }

  PendingFile pending_;
  std::unique_ptr<h5::File> file_;
};

} // namespace

std::unique_ptr<Sink> create_hdf5(const Path& path) { return std::make_unique<Hdf5Sink>(path); }

} // namespace driftlane::io
