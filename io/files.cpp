#include "io/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>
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

std::vector<std::byte> read_bytes(const Path& path) {
  std::vector<std::byte> bytes(check_input(path));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) cannot_read(path, last_error());
  return bytes;
}

void make_folder(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot_write(folder, error);
}

PendingFile::PendingFile(Path target) : target_(std::move(target)) {
  std::error_code error;
  destination_ = fs::weakly_canonical(target_, error);
  if (error) cannot_write(target_, error);
  // A rename would replace a device or a pipe rather than write to it.
  if (fs::exists(destination_) && !fs::is_regular_file(destination_)) {
    throw FileError(target_, "cannot be written: it is not a regular file");
  }
  temporary_ = destination_.string() + "." + std::to_string(getpid()) + ".partial";
  write({}); // An unwritable place shows now, before the work is done.
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  fs::remove(temporary_, ignored);
}

void PendingFile::write(std::span<const std::byte> bytes) const {
  std::ofstream file(temporary_, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  if (!file) cannot_write(target_, last_error());
}

void PendingFile::commit() const {
  std::error_code error;
  fs::rename(temporary_, destination_, error);
  if (error) cannot_write(target_, error);
}

} // namespace driftlane::io
