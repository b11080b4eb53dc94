#include "io/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <system_error>
#include <utility>

namespace driftlane::io {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

[[noreturn]] void cannot_read(const Path& path, std::error_code error) {
  throw FileError(path, "cannot be read: " + error.message());
}

[[noreturn]] void cannot_write(const Path& path, std::error_code error) {
  throw FileError(path, "cannot be written: " + error.message());
}

/// The temporaries of all pending files. It is never destroyed, since a signal may come during the program's exit.
struct Temporaries {
  std::mutex mutex;
  std::set<Path> paths;
};

Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

} // namespace

std::size_t check_input(const Path& path) {
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  if (error) cannot_read(path, error);
  if (!std::ifstream(path)) cannot_read(path, last_error());
  if (size == 0) throw FileError(path, "the file is empty");
  return size;
}

void check_not_an_input(const Path& output, const std::vector<Path>& inputs) {
  for (const Path& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(output, input, missing)) {
      throw FileError(output, "is an input of this run; choose another name for the output");
    }
  }
}

std::vector<std::byte> read_bytes(const Path& path) { return read_bytes(path, 0, check_input(path)); }

std::vector<std::byte> read_bytes(const Path& path, std::size_t offset, std::size_t size) {
  std::vector<std::byte> bytes(size);
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) cannot_read(path, last_error());
  return bytes;
}

MappedFile::MappedFile(const Path& path) {
  const std::size_t size = check_input(path);
  const int descriptor = open(path.c_str(), O_RDONLY);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const std::error_code error = last_error();
  close(descriptor);
  if (start == MAP_FAILED) cannot_read(path, error);
  bytes_ = {static_cast<std::byte*>(start), size};
}

MappedFile::~MappedFile() { munmap(bytes_.data(), bytes_.size()); }

void MappedFile::release_before(std::size_t offset) {
  constexpr std::size_t step = 1 << 21; // Whole memory pages, and few system calls.
  for (; released_ + step <= offset; released_ += step) madvise(&bytes_[released_], step, MADV_DONTNEED);
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot_write(folder, error);
}

PendingFile::PendingFile(Path target) : target_(std::move(target)) {
  if (target_.empty()) throw Error("the name of an output is empty");
  std::error_code error;
  destination_ = fs::weakly_canonical(target_, error);
  if (error) cannot_write(target_, error);
  // A rename would replace a device or a pipe rather than write to it.
  if (fs::exists(destination_) && !fs::is_regular_file(destination_)) {
    throw FileError(target_, "cannot be written: it is not a regular file");
  }
  // A process's number is not unique among the machines that share a folder.
  temporary_ = fmt::format("{}.{:08x}.partial", destination_.string(), std::random_device{}());
  const std::scoped_lock lock(temporaries().mutex);
  // An unwritable place shows now, before the work is done.
  constexpr mode_t for_everyone = 0666; // Less the user's mask.
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, for_everyone);
  if (descriptor_ < 0) cannot_write(target_, last_error());
  temporaries().paths.insert(temporary_);
}

PendingFile::~PendingFile() {
  const std::scoped_lock lock(temporaries().mutex);
  if (descriptor_ >= 0) close(descriptor_);
  std::error_code ignored;
  fs::remove(temporary_, ignored);
  temporaries().paths.erase(temporary_);
}

void PendingFile::abandon_all() {
  temporaries().mutex.lock(); // For good: no file may be begun or committed any more.
  std::error_code ignored;
  for (const Path& path : temporaries().paths) fs::remove(path, ignored);
}

void PendingFile::write(std::span<const std::byte> bytes) const {
  std::ofstream file(temporary_, std::ios::binary | std::ios::app);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  if (!file) cannot_write(target_, last_error());
}

void PendingFile::finish() {
  if (descriptor_ < 0) return;
  // EINVAL is from a file system that has nothing to sync.
  if (fsync(descriptor_) != 0 && errno != EINVAL) cannot_write(target_, last_error());
  if (close(std::exchange(descriptor_, -1)) != 0) cannot_write(target_, last_error());
}

void PendingFile::commit() {
  finish();
  const std::scoped_lock lock(temporaries().mutex);
  std::error_code error;
  fs::rename(temporary_, destination_, error);
  if (error) cannot_write(target_, error);
}

} // namespace driftlane::io
