// It refuses every lock. The call that FAILING_CALL names tells of a full quota, once, for an unfinished output.

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

int pass_on(const char* name, int descriptor) {
  static bool has_failed = false;
  const char* const failing = std::getenv("FAILING_CALL");
  std::error_code unknown;
  const bool fails =
      failing != nullptr && failing == std::string(name) && !has_failed &&
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unknown).extension() == ".partial" &&
      std::filesystem::file_size("/proc/self/fd/" + std::to_string(descriptor), unknown) > 0;
  const int result = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, name))(descriptor);
  if (!fails) return result;
  has_failed = true;
  errno = EDQUOT;
  return -1;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the system's headers use reserved names.
extern "C" {
[[gnu::visibility("default")]] int close(int descriptor) { return pass_on("close", descriptor); }
[[gnu::visibility("default")]] int fsync(int descriptor) { return pass_on("fsync", descriptor); }
[[gnu::visibility("default")]] int flock(int /*descriptor*/, int /*operation*/) { return errno = ENOLCK, -1; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
