#include "app/configuration.hpp"
#include "app/input.hpp"

#include <fmt/format.h>

namespace driftlane::app {

void encode(const EncodeOptions& options) {
  Configuration configuration;
  configuration.apply(options.settings);
  auto& settings = configuration.get<tpc::EncoderSettings>();
  settings.version = options.version.value_or(settings.version);

  const io::TableReader input(options.input);
  io::check_not_an_input(options.output, {options.input, options.settings.config.value_or("")});
  const io::PendingFile output(options.output);
  const auto digits = read_showing_progress<tpc::Digits>(input);

  const Stopwatch watch;
  const std::vector<std::byte> pages = blaming(
      {&options.input, 1}, [&] { return with_progress("encoding", [&] { return tpc::encode(digits, settings); }); });
  print_stage(tpc::Digits::name, digits.size(), watch.seconds());

  output.write(pages);
  output.commit();
  fmt::print("wrote {}: {} bytes of ZS version {}\n", options.output.string(), pages.size(), settings.version);
}

} // namespace driftlane::app
