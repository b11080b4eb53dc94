#include "app/commands.hpp"
#include "app/histogram.hpp"
#include "io/table_reader.hpp"
#include "sim/pixel_score.hpp"
#include "sim/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace driftlane::app {
namespace {

constexpr double mev_per_gev = 1000;
constexpr double k0s_mass_mev = 497.6;
constexpr double lambda_mass_mev = 1115.7;

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("-_./=:").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

/// The demo's steps are command lines, so what it shows is what it runs.
class Script {
public:
  Script(const DemoOptions& options, const Extensions& extensions) : options_(options), extensions_(extensions) {}

  [[nodiscard]] std::string file(std::string_view name) const { return options_.folder / name; }

  void run(Words arguments) const {
    fmt::print("\n$ {}\n", as_typed(arguments));
    arguments.insert(arguments.begin(), options_.program);
    run_command_line(arguments, extensions_);
  }

  void run_on_device(Words arguments) const {
    const auto& [name, threads] = options_.device;
    if (name != DeviceOptions{}.name) arguments.insert(arguments.end(), {"--device", name});
    if (threads) arguments.insert(arguments.end(), {"--threads", std::to_string(*threads)});
    run(arguments);
  }

  void suggest(std::string_view purpose, const Words& arguments) const {
    fmt::print("  # {}\n  {}\n", purpose, as_typed(arguments));
  }

private:
  [[nodiscard]] std::string as_typed(const Words& arguments) const {
    // The Python package may be called in three words.
    std::string line =
        options_.program.ends_with(" -m driftlane") ? options_.program : quoted_for_shell(options_.program);
    for (const std::string& word : arguments) line += ' ' + quoted_for_shell(word);
    return line;
  }

  const DemoOptions& options_;
  const Extensions& extensions_;
};

void print_species(std::string_view name, const sim::SpeciesScore& score, double true_mass) {
  fmt::print("  {:<7} {} of {} found; peak at {:.1f} MeV (true mass {}), width {:.1f} MeV\n", name, score.found,
             score.findable, mev_per_gev * score.peak, true_mass, mev_per_gev * score.width);
}

void print_scores(const io::TableReader& simulation, const io::TableReader& result) {
  const sim::TpcFrame truth{simulation.read<tpc::Digits>(), simulation.read<Collisions>(),
                            simulation.read<sim::Particles>(), simulation.read<sim::DigitLabels>()};
  const tpc::FoundTracks found{result.read<tpc::Tracks>(), {}, result.read<tpc::TrackClusters>()};
  const sim::TrackScore tracks = sim::score_tracks(truth, result.read<tpc::Clusters>(), found);
  const sim::V0Score v0s = sim::score_v0s(truth, tracks, result.read<V0s>());

  fmt::print("\nThe TPC against the simulation's truth:\n");
  fmt::print("  tracks  efficiency {:.1f}% ({} of {} primaries), fakes {:.1f}%, pT resolution {:.2f}%\n",
             100 * tracks.efficiency, tracks.found, tracks.findable, 100 * tracks.fake_rate,
             100 * tracks.pt_resolution);
  print_species("K0S", v0s.k0s, k0s_mass_mev);
  print_species("Lambda", v0s.lambda, lambda_mass_mev);
}

void print_pixel_scores(const io::TableReader& simulation, const io::TableReader& result) {
  const sim::PixelBatch truth{.true_hits = simulation.read<sim::TrueHits>(),
                              .particles = simulation.read<sim::PixelParticles>(),
                              .collisions = simulation.read<sim::PixelCollisions>()};
  const sim::PixelScore score =
      sim::score_pixel_tracks(truth, result.read<pixel::Hits>(), result.read<pixel::TrackHits>(),
                              {result.read<pixel::Vertices>(), result.read<pixel::AssignedTracks>()});
  fmt::print("\nThe pixels against theirs:\n");
  fmt::print("  tracks    efficiency {:.1f}% (of {} primaries above {} GeV/c), fakes {:.1f}%\n", 100 * score.efficiency,
             score.findable, sim::findable_pixel_pt, 100 * score.fake_rate);
  fmt::print("  vertices  efficiency {:.1f}% (of {} collisions), fakes {:.1f}%\n", 100 * score.vertex_efficiency,
             score.findable_collisions, 100 * score.vertex_fake_rate);
}

void print_mass_spectra(const V0s& v0s) {
  Histogram k0s(k0s_mass_mev, 5);
  Histogram lambda(lambda_mass_mev, 2);
  for (std::size_t row = 0; row < v0s.size(); ++row) {
    if (v0s.is_for_cascade[row] != 0) continue;
    k0s.fill(mev_per_gev * v0s.mass_k0s[row]);
    lambda.fill(mev_per_gev * v0s.mass_lambda[row]);
    lambda.fill(mev_per_gev * v0s.mass_antilambda[row]);
  }
  fmt::print("\nAll V0 candidates that point to their collision, true or not:\n");
  fmt::print("{:<{}}{}\n", "   MeV, as K0S", Histogram::line_width, "   MeV, as Lambda or anti-Lambda");
  for (std::size_t bin = 0; bin < Histogram::n_bins; ++bin) {
    fmt::print("{:<{}}{}\n", k0s.line(bin), Histogram::line_width, lambda.line(bin));
  }
}

} // namespace

void demo(const DemoOptions& options, const Extensions& extensions) {
  const std::string why_no_pictures = extensions.why_no_pictures();
  const Device device = Device::named(options.device.name);
  io::make_folder(options.folder);
  const Script script(options, extensions);
  const std::string simulation = script.file("tpc.h5");
  const std::string pages = script.file("tpc.raw");
  const std::string result = script.file("tpc_reco.h5");
  const std::string pixels = script.file("pixel");
  const std::string hits = script.file("pixel_reco.h5");
  const std::string pictures = script.file("report.html");

  fmt::print("Simulated pp collisions in both detectors, reconstructed on the {} back end.\n", device.name());
  // More strange particles than in nature, so that a few collisions show their peaks.
  script.run({"simulate", "tpc", "-o", simulation, "--set", "sim_tpc.strangeness=10", "--set", "sim_tpc.rate_khz=50",
              "--set", "sim_tpc.time_bins=7000"});
  script.run({"encode", simulation, "--zs", "4", "-o", pages});
  script.run_on_device({"reco", pages, "--conditions", simulation, "-o", result});
  script.run({"simulate", "pixel", "-o", pixels});
  script.run_on_device({"reco", pixels, "--bz-tesla", "3.8", "--until", "vertices", "-o", hits});
  if (why_no_pictures.empty()) script.run({"report", result, simulation, hits, "-o", pictures});

  const io::TableReader tables(result);
  print_scores(io::TableReader(simulation), tables);
  print_mass_spectra(tables.read<V0s>());
  print_pixel_scores(io::TableReader(Path(pixels) / "truth.h5"), io::TableReader(hits));

  fmt::print("\n{}\n",
             why_no_pictures.empty() ? "The pictures are in " + pictures : "There are no pictures: " + why_no_pictures);
  fmt::print("The files are in {}. Try next:\n", options.folder.string());
  script.suggest("See the tables", {"info", result});
  script.suggest("Redo the V0s with a tighter cut",
                 {"reco", result, "--set", "v0.cos_pa_min=0.999", "-o", script.file("tight.h5")});
  script.suggest("Compare the speed of one thread; the bits are the same",
                 {"reco", pages, "--conditions", simulation, "--threads", "1", "-o", script.file("serial.h5")});
  script.suggest("List every setting", {"settings"});
}

} // namespace driftlane::app
