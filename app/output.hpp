#pragma once

// A command replaces only what an earlier run of it could have written. Else `reco -o *.raw` would destroy raw data.

#include "app/extensions.hpp"
#include "io/table_writer.hpp"

namespace driftlane::app {

/// Throws if `output` is one of the `inputs`, or holds something that `is_result` does not know.
void check_output(const Path& output, const std::vector<Path>& inputs, const std::function<bool()>& is_result);

/// The same for a kind of file that is told by how it starts.
void check_output(const Path& output, const std::vector<Path>& inputs, std::string_view start);

/// In the format that its name says, or else as HDF5. It replaces whatever has that name.
[[nodiscard]] io::TableWriter begin_tables(const Path& output, const std::vector<Path>& inputs,
                                           const Extensions& extensions);

/// The same after such a check. By default, any file of driftlane's may be replaced.
[[nodiscard]] io::TableWriter create_tables(const Path& output, const std::vector<Path>& inputs,
                                            const Extensions& extensions,
                                            const std::function<bool(const io::TableReader&)>& is_result = {});

} // namespace driftlane::app
