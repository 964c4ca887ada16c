#include "affinityprop/affinityprop.hpp"
#include "check.hpp"

namespace ap = affinityprop;

namespace {

using Rows = std::vector<ap::Index>;

const double kLine[] = {0, 1, 3, 20, 21, 24, 50, 52, 53, 500};

ap::SimilarityPtr line(ap::Index size) {
  ap::Runtime runtime;
  return ap::from_points<double>({kLine, size, 1}, runtime);
}

}  // namespace

TEST(one_call_and_its_stages_find_the_same_exemplars) {
  const ap::Clustering found = ap::cluster(line(9));
  CHECK(found.exemplars == Rows{1, 4, 7});
  CHECK(found.net_similarity == 3 * found.preference[0] - 20);

  const ap::Problem problem(line(9), std::vector<double>(9, found.preference[0]));
  const ap::Assignment first = ap::assign(problem, ap::exemplars_of(ap::propagate(problem)));
  CHECK(ap::local_search(problem, ap::medoids(problem, first.labels)) == found.exemplars);
}

TEST(one_call_keeps_a_count_and_every_kind_of_rule) {
  ap::ClusterOptions options;
  options.n_clusters = 3;
  CHECK(ap::cluster(line(9), options).exemplars == Rows{1, 4, 7});

  options.constraints.fixed = {0};
  options.constraints.min_similarity = -25;
  CHECK(fails_with("too few for the limit", [&] { ap::cluster(line(10), options); }));
  options.constraints.outliers = true;
  CHECK(ap::cluster(line(10), options).labels == Rows{0, 0, 0, 1, 1, 1, 2, 2, 2, -1});
  options.constraints.max_size = 2;
  CHECK(ap::cluster(line(10), options).labels == Rows{0, 0, -1, 1, 1, -1, -1, 2, 2, -1});
}

TEST(sites_are_the_last_rows) {
  const float costs[] = {1, 9, 4, 2, 9, 4, 9, 1, 4};
  ap::ClusterOptions options;
  options.preference = {-2};
  options.constraints.sites = 3;
  const ap::Clustering found =
      ap::cluster(ap::from_customers_by_sites<float>({costs, 3, 3}, *options.runtime, 1), options);
  CHECK(found.exemplars == Rows{3, 4});
  CHECK(found.labels == Rows{0, 0, 1, 0, 1, -1});
  CHECK(found.net_similarity == -8);
}
