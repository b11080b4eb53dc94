#pragma once

#include <driftlane/error.hpp>

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace driftlane::io {

using Path = std::filesystem::path;

/// A file that cannot be read or written. `what()` is "FILE: cause".
class FileError : public Error {
public:
  FileError(const Path& path, std::string_view cause) : Error(path.string().append(": ").append(cause)) {}
  /// From a `what()` that another language has put together.
  explicit FileError(const std::string& what) : Error(what) {}
};

/// Runs `action`, and puts the file's name in front of its complaints about the content.
template <class Action> auto blaming(const Path& path, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw FileError(path, error.what());
  }
}

/// The size of an input file. Throws if it is missing, unreadable or empty.
std::size_t check_input(const Path& path);

/// Throws if writing `output` would replace one of `inputs`, under whatever name.
void check_not_an_input(const Path& output, const std::vector<Path>& inputs);

/// The whole of an input file.
[[nodiscard]] std::vector<std::byte> read_bytes(const Path& path);

/// A part of one.
[[nodiscard]] std::vector<std::byte> read_bytes(const Path& path, std::size_t offset, std::size_t size);

/// An input file in the address space, for a walk over its headers.
class MappedFile {
public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  /// Lets go of the memory behind a walk that has come this far, so that a file of any size takes little.
  void release_before(std::size_t offset);

private:
  std::span<std::byte> bytes_;
  std::size_t released_ = 0;
};

/// Makes a folder and those above it, unless they exist.
void make_folder(const Path& folder);

/// A file that is written under a temporary name beside its target, so that the target is either
/// complete or untouched. Without `commit`, the temporary is removed.
class PendingFile {
public:
  explicit PendingFile(Path target);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const Path& target() const { return target_; }
  [[nodiscard]] const Path& temporary() const { return temporary_; }

  /// Adds to the content.
  void write(std::span<const std::byte> bytes) const;
  /// Waits until the content is on the disk. A network's file system may tell of a full quota only then.
  void finish();
  /// Finishes, and gives the file its name.
  void commit();

  /// Removes every temporary, for a program that is about to end.
  static void abandon_all();

private:
  Path target_;
  Path destination_; ///< The target with its links resolved.
  Path temporary_;
  int descriptor_ = -1; ///< Open from the start, since an error is told only to those who had the file open.
};

} // namespace driftlane::io
