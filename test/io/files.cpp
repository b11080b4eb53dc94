#include "io/helpers.hpp"

namespace driftlane::test {
namespace {

using Names = std::set<std::string>;

void write_pending(const io::PendingFile& file, std::string_view text) { file.write(std::as_bytes(std::span(text))); }

TEST_CASE("A pending file replaces its target only when committed") {
  const ScratchFolder folder;
  write_text(folder / "out", "old");
  {
    const io::PendingFile abandoned(folder / "out");
    write_pending(abandoned, "half");
  }
  CHECK(read_text(folder / "out") == "old");
  CHECK(folder.names() == Names{"out"});

  io::PendingFile file(folder / "out");
  write_pending(file, "new");
  CHECK(read_text(folder / "out") == "old");
  file.commit();
  CHECK(read_text(folder / "out") == "new");
  CHECK(folder.names() == Names{"out"});
}

TEST_CASE("A pending file is written through a link") {
  const ScratchFolder folder;
  write_text(folder / "real", "old");
  create_symlink(folder / "real", folder / "link");
  io::PendingFile file(folder / "link");
  write_pending(file, "new");
  file.commit();
  CHECK(is_symlink(folder / "link"));
  CHECK(read_text(folder / "real") == "new");
}

TEST_CASE("A place that cannot be written is refused at once") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(io::PendingFile(folder / "none/out"), ContainsSubstring("none/out: cannot be written: No such"));
  CHECK_THROWS_WITH(io::PendingFile(folder.path()), ContainsSubstring("not a regular file"));
}

TEST_CASE("An input is recognised under another name") {
  const ScratchFolder folder;
  write_text(folder / "in", "data");
  create_symlink(folder / "in", folder / "link");
  CHECK_THROWS_WITH(io::check_not_an_input(folder / "link", {folder / "in"}), ContainsSubstring("is an input"));
  CHECK_NOTHROW(io::check_not_an_input(folder / "new", {folder / "in"}));
}

} // namespace
} // namespace driftlane::test
