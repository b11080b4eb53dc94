#include "pixel/clusters.hpp"

#include "core/components.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// What a cluster must exceed, in electrons.
constexpr int layer1_charge_cut = 2000;
constexpr int charge_cut = 4000;

/// The digis of each module in each event, in however many runs they came.
struct Groups {
  Runs::Views runs;
  View<const int> first_run;
  int no_place;

  [[nodiscard]] int place(int group) const { return runs.key[first_run[group]]; }

  template <class Body> void for_digis(const Team& team, int group, const Body& body) const {
    if (place(group) != no_place) runs.for_lanes(team, first_run[group], first_run[group + 1], body);
  }
};

/// A tile is one module in one event. It gives each digi its cluster's earliest digi as its root, and
/// each root its cluster's charge.
struct LabelModule {
  static constexpr int stride = pixel::module_rows + 2;

  struct Scratch {
    /// For each pixel, one more than a digi that is there. It has a border of empty pixels.
    std::array<int, (pixel::module_columns + 2) * stride> blank;
  };

  Groups groups;
  DigiViews digis;
  View<int> roots, charges;

  void operator()(const Team& team, Scratch& scratch, int group) const {
    const View map(scratch.blank);
    // The pixel one column and one row below the digi's.
    const auto corner_of = [&](Lanes at) { return at.load(digis.col) * stride + at.load(digis.row); };
    constexpr int centre = stride + 1;

    groups.for_digis(team, group,
                     [&](Lanes at) { Team::raise_to(map + centre, corner_of(at), at.index() + 1, at.active()); });
    groups.for_digis(team, group, [&](Lanes at) {
      const auto before = gather_row<4>(map, corner_of(at));
      const auto own = gather_row<2>(map + stride, corner_of(at));
      // Of neighbours that touch each other one will do, so two unions cover all; the second is rare.
      const auto either = [](Int a, Int b) { return select(a != 0, a, b); };
      const Int repeat = select(own[1] != at.index() + 1, own[1], 0);
      const Int first = either(either(repeat, before[1]), either(own[0], before[0]));
      unite(roots, at.index(), first - 1, at.active() && first != 0);
      unite(roots, at.index(), before[2] - 1, at.active() && before[1] == 0 && before[2] != 0);
    });
    groups.for_digis(team, group, [&](Lanes at) {
      scatter(map + centre, corner_of(at), 0, at.active());
      const Int root = root_of(roots, select(at.active(), at.index(), groups.runs.begin[groups.first_run[group]]));
      at.store(roots, root);
      // A whole module at the largest charge would wrap the sum, so it stops growing far above any real one.
      const auto add_charge = [sums = charges](int i, int charge) {
        constexpr int most = 1 << 30;
        if (Team::Cells::add(sums[i], charge) + charge > most) Team::Cells::lower_to(sums[i], most);
      };
      Lane::each_lane(at.active(), add_charge, root, at.load(digis.adc));
    });
  }
};

/// A tile is one module in one event.
struct MeasureModule {
  Groups groups;
  DigiViews digis;
  View<const int> roots, cluster_of_root, first_cluster;
  View<Extents<int>> extents;

  void operator()(const Team& team, int group) const {
    using Cells = Team::Cells;
    const auto cluster_of = [&](Lanes at) { return select(at.active(), gather(cluster_of_root, at.load(roots)), -1); };
    groups.for_digis(team, group, [&](Lanes at) {
      const Int cluster = cluster_of(at);
      at.store(digis.cluster, select(cluster >= 0, cluster - first_cluster[groups.place(group)], -1));
      scatter(digis.module, at.index(), int{pixel::no_module}, at.active() && cluster < 0);
      const auto widen = [to = extents](int number, int row, int column) {
        Cells::lower_to(to[number][0].first, row);
        Cells::raise_to(to[number][0].last, row);
        Cells::lower_to(to[number][1].first, column);
        Cells::raise_to(to[number][1].last, column);
      };
      Lane::each_lane(cluster >= 0, widen, cluster, at.load(digis.row), at.load(digis.col));
    });
    groups.for_digis(team, group, [&](Lanes at) {
      const auto add_to_edges = [to = extents](int number, int row, int column, int charge) {
        unroll<2>([&](auto axis) {
          Extent<int>& extent = to[number][axis];
          const int line = axis == 0 ? row : column;
          Cells::add(extent.first_charge, charge & -static_cast<int>(line == extent.first));
          Cells::add(extent.last_charge, charge & -static_cast<int>(line == extent.last));
        });
      };
      const Int cluster = cluster_of(at);
      Lane::each_lane(cluster >= 0, add_to_edges, cluster, at.load(digis.row), at.load(digis.col), at.load(digis.adc));
    });
  }
};

} // namespace

PixelClusters find_clusters(Executor& executor, const UnpackedDigis& digis, const Places& places,
                            const pixel::Modules& modules) {
  const int n = digis.place.size();
  const auto place = digis.place.view();
  const int place_bits = bits_below(places.count + 1);
  const Runs runs = find_runs(executor, place, n, place_bits, [](Int key) { return key; });
  const auto first_run = stretches_of(executor, runs.key);
  const Groups groups{runs.views(), first_run.view(), places.count};
  const int n_groups = first_run.size() - 1;

  const auto roots = count_to(executor, n);
  const auto charges = executor.filled(n, 0);
  executor.for_tiles(n_groups, TeamSize::warp, LabelModule{groups, digis.views, roots.view(), charges.view()});

  // Only roots have a charge.
  auto survivors =
      compact(executor, n,
              [=, charges = charges.view(), module = digis.views.module, is_barrel = executor.input(modules.is_barrel),
               layer = executor.input(modules.layer)](Lanes at) {
                const Int charge = at.load(charges);
                const Mask is_doubtful = charge > layer1_charge_cut && charge <= charge_cut;
                if (!any(is_doubtful)) return charge > charge_cut;
                const Int number = select(is_doubtful, at.load(module), 0);
                return charge > select(gather(is_barrel, number) != 0 && gather(layer, number) == 1, layer1_charge_cut,
                                       charge_cut);
              });
  const int n_clusters = survivors.size();
  auto sorted_places = sort_by(executor, survivors, place_bits, [place](Int root) { return gather(place, root); });
  PixelClusters clusters{std::move(sorted_places), std::move(survivors), executor.allocate<int>(n_clusters),
                         executor.allocate<Record<Extents<Int>>>(n_clusters)};

  const auto cluster_of_root = executor.filled(n, -1);
  const View extents(reinterpret_cast<Extents<int>*>(clusters.extents.view().data()));
  executor.for_lanes(n_clusters, [extents, survivors = clusters.root.view(), cluster_of_root = cluster_of_root.view(),
                                  charges = charges.view(), charge = clusters.charge.view()](Lanes at) {
    scatter(cluster_of_root, at.load(survivors), at.index(), at.active());
    at.store(charge, gather(charges, at.load(survivors)));
    constexpr Extent<int> empty{pixel::module_columns, 0, 0, 0};
    Lane::each_lane(at.active(), [&](int number) { extents[number] = {empty, empty}; }, at.index());
  });
  const auto first_cluster = offsets_of(executor, clusters.place, places.count);
  executor.for_warps(n_groups, MeasureModule{groups, digis.views, roots.view(), cluster_of_root.view(),
                                             first_cluster.view(), extents});
  return clusters;
}

} // namespace driftlane::DRIFTLANE_BACK_END
