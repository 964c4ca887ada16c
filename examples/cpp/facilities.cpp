// Chooses which towns get a depot: the problem of ../facilities.py, with no Python.

#include <affinityprop/affinityprop.hpp>
#include <cmath>
#include <cstdio>

namespace ap = affinityprop;

int main() {
  constexpr ap::Index kTowns = 400;
  constexpr double kTruckRange = 150;

  std::vector<double> x, y, demands, preferences;
  for (ap::Index town = 0; town < kTowns; ++town) {
    x.push_back(town * town * 37 % 1009);
    y.push_back(town * town * town * 11 % 1013);
    demands.push_back(1 + town % 5);
    preferences.push_back(-(2000 + 100 * (town % 7)));
  }

  // Compressed sparse rows, which must outlive the problem.
  std::vector<std::int64_t> offsets = {0};
  std::vector<ap::Index> depots;
  std::vector<double> similarities;
  for (ap::Index town = 0; town < kTowns; ++town) {
    for (ap::Index depot = 0; depot < kTowns; ++depot) {
      const double distance = std::hypot(x[town] - x[depot], y[town] - y[depot]);
      if (distance > kTruckRange) continue;
      depots.push_back(depot);
      similarities.push_back(-distance);
    }
    offsets.push_back(static_cast<std::int64_t>(depots.size()));
  }

  const ap::Problem problem(ap::from_graph({kTowns, kTowns, offsets, depots, similarities}),
                            preferences, demands);
  const ap::Run run = ap::propagate(problem);
  const ap::Assignment first = ap::assign(problem, ap::exemplars_of(run));
  const ap::Assignment result =
      ap::assign(problem, ap::local_search(problem, ap::medoids(problem, first.labels)));

  std::printf("depots:");
  for (ap::Index depot : result.exemplars) std::printf(" %d", depot);
  std::printf("\ntotal cost: %.2f\n", -result.net_similarity);
}
