// Chooses where to open depots: the problems of ../facilities.py and its answers, with no Python.

#include <affinityprop/affinityprop.hpp>
#include <cstdio>

namespace ap = affinityprop;

void show(const char* title, const ap::Clustering& result, ap::Index first_row = 0) {
  std::printf("%s:", title);
  for (ap::Index row : result.exemplars) std::printf(" %d", row - first_row);
  std::printf(" (net similarity %.2f)\n", result.net_similarity);
}

int main() {
  constexpr ap::Index kTowns = 400, kSites = 60;
  constexpr double kTruckRange = 300;

  // The towns and then the sites, as rows of x and y. They must outlive their sources.
  std::vector<double> places, demands, preferences;
  for (ap::Index town = 0; town < kTowns; ++town) {
    places.push_back(town * town * 37 % 1009);
    places.push_back(town * town * town * 11 % 1013);
    demands.push_back(1 + town % 5);
    preferences.push_back(-ap::kInfinity);
  }
  for (ap::Index site = 0; site < kSites; ++site) {
    places.push_back(site * site * 53 % 997);
    places.push_back(site * site * site * 29 % 991);
    demands.push_back(0);
    preferences.push_back(-(2000 + 100 * (site % 7)));
  }

  ap::Runtime runtime;
  const ap::SimilarityPtr towns = ap::from_points<double>({places.data(), kTowns, 2}, runtime);
  show("central towns", ap::cluster(towns));

  ap::ClusterOptions five;
  five.n_clusters = 5;
  show("five central towns", ap::cluster(towns, five));

  ap::ClusterOptions depots;
  depots.preference = preferences;
  depots.weights = demands;
  depots.refine = ap::Refine::swap;
  depots.constraints.sites = kSites;
  // The first two depots exist already.
  depots.constraints.fixed = {kTowns, kTowns + 1};
  depots.constraints.min_similarity = -kTruckRange;
  const ap::SimilarityPtr roads = ap::from_points<double>(
      {places.data(), kTowns + kSites, 2}, runtime, ap::Metric::euclidean, /*power=*/1);
  show("depots", ap::cluster(roads, depots), kTowns);
}
