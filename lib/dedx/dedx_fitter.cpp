#include "core/engine.hpp"
#include "core/primitives.hpp"
#include "dedx/curve.hpp"
#include "track/matter.hpp"

namespace driftlane::DRIFTLANE_BACK_END::identifying {
namespace {

using namespace track;

struct IonisationReader {
  View<const float> q_pt, tgl, dedx, inner_p;
  View<const std::uint32_t> n_fitted;
  bool has_inner_p, has_n_fitted;

  /// Momentum over charge.
  [[nodiscard]] Float rigidity(Int row) const {
    return has_inner_p ? gather(inner_p, row) : sqrt(square(gather(tgl, row)) + 1.0F) / abs(gather(q_pt, row));
  }
  [[nodiscard]] Float weight(Int row) const { return has_n_fitted ? to_float(gather(n_fitted, row)) * 0.01F : 1.0F; }
  [[nodiscard]] Mask is_measured(Int row) const {
    return gather(dedx, row) > 1e-30F && gather(dedx, row) < 1e30F && rigidity(row) > 1e-4F && rigidity(row) < 1e6F &&
           weight(row) > 0.0F;
  }

  /// As in `DedxSample`. The square of the charge counts with the first.
  [[nodiscard]] std::array<Float, 2> log_bethe(Int row, float mass, float charge = 1) const {
    const Float per_beta_gamma2 = square((mass / charge) / rigidity(row));
    const Float value = logarithm(relative_ionisation(per_beta_gamma2));
    const Float rise = select(per_beta_gamma2 < 1 / (least_ionising * least_ionising), value, 0.0F);
    return {value - rise + logarithm(charge * charge), rise};
  }
};

/// Evenly through the table.
std::vector<DedxSample> sample_of(Executor& executor, const IonisationReader& tracks, int n_tracks) {
  constexpr int most = 20000, n_words = sizeof(DedxSample) / sizeof(float);
  const auto good = compact(executor, n_tracks, [tracks](Lanes at) {
    const Int row = at.safe_index();
    return tracks.is_measured(row) && tracks.weight(row) >= 0.5F && tracks.rigidity(row) > 0.15F &&
           tracks.rigidity(row) < 20.0F;
  });
  const int stride = good.size() / most + 1;
  const auto samples = executor.allocate<DedxSample>(good.size() / stride);
  executor.for_lanes(
      samples.size(),
      [tracks, stride, good = good.view(),
       to = View(reinterpret_cast<std::array<float, n_words>*>(samples.view().data()))](Lanes at) {
        constexpr std::array masses{mass::electron, mass::pion, mass::kaon, mass::proton, mass::deuteron};
        const Int row = gather(good, at.safe_index() * stride);
        std::array<Float, n_words> words{logarithm(tracks.rigidity(row)), logarithm(gather(tracks.dedx, row)),
                                         tracks.weight(row)};
        unroll<DedxSample::n_species>([&](auto i) {
          const auto [fall, rise] = tracks.log_bethe(row, masses[i]);
          words[3 + 2 * i] = fall, words[4 + 2 * i] = rise;
        });
        scatter(to, at.index(), words, at.active());
      },
      Work::medium);
  return executor.download(samples);
}

class DedxFitter final : public EngineOf<driftlane::DedxFitter> {
public:
  DedxFitter(const DeviceContext& device, const DedxSettings& settings) : executor_(device), given_(settings) {}

  Identities run(const Ionisations& table) override {
    const Executor::Call call(executor_);
    const int n = static_cast<int>(table.size());
    const IonisationReader tracks{executor_.input(table.q_pt),     executor_.input(table.tgl),
                                  executor_.input(table.dedx),     executor_.input(table.inner_p),
                                  executor_.input(table.n_fitted), !table.inner_p.empty(),
                                  !table.n_fitted.empty()};
    const bool is_known = is_stated(given_.minimum + given_.fall + given_.rise + given_.resolution);
    Identities result{.curve = is_known ? given_ : fit_dedx_curve(sample_of(executor_, tracks, n), given_)};

    const auto compare = [&](Column<float>& expected, Column<float>& n_sigma, float mass, float charge = 1) {
      executor_.for_lanes(n, [=, curve = result.curve, expected = executor_.output(expected, n),
                              n_sigma = executor_.output(n_sigma, n)](Lanes at) {
        const Int row = at.safe_index();
        const auto [fall, rise] = tracks.log_bethe(row, mass, charge);
        const Float log_expected = fma(fall, curve.fall, fma(rise, curve.rise, logarithm(curve.minimum)));
        const Float excess = logarithm(gather(tracks.dedx, row)) - log_expected;
        const Mask is_measured = tracks.is_measured(row);
        at.store(expected, select(is_measured, exponential(log_expected), 0.0F));
        at.store(n_sigma,
                 select(is_measured, excess * sqrt(tracks.weight(row)) / curve.resolution, Identities::no_measurement));
      });
    };
    compare(result.expected_electron, result.n_sigma_electron, mass::electron);
    compare(result.expected_muon, result.n_sigma_muon, mass::muon);
    compare(result.expected_pion, result.n_sigma_pion, mass::pion);
    compare(result.expected_kaon, result.n_sigma_kaon, mass::kaon);
    compare(result.expected_proton, result.n_sigma_proton, mass::proton);
    compare(result.expected_deuteron, result.n_sigma_deuteron, mass::deuteron);
    compare(result.expected_triton, result.n_sigma_triton, mass::triton);
    compare(result.expected_helium3, result.n_sigma_helium3, mass::helium3, 2);
    return result;
  }

private:
  Executor executor_;
  DedxSettings given_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::identifying

DRIFTLANE_ENGINE(DedxFitter, identifying::DedxFitter)
