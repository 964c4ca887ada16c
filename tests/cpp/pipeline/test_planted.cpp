// Random options and rules through `cluster` and `cluster_path`. The rules are drawn around a
// planted clustering, so they can be kept, and a bound must cover that clustering.

#include "pipeline/seeds.hpp"
#include "problems.hpp"

namespace {

class PlantedCall {
 public:
  PlantedCall(const std::string& kind, Index n, std::mt19937& random)
      : random_(random), input_(kind, n, random()), n_(n), customers_(n) {
    context += ", " + kind + ", " + std::to_string(n) + " points";
    options_.runtime = std::make_shared<Runtime>(1 + random() % 2);
    self_ = self_similarity(*input_.similarity, *options_.runtime);
    const bool has_gaps = kind == "graph" || kind == "forbidden" || kind == "distances";
    if (n > 3 && !has_gaps && one_in(5)) customers_ -= rules_.sites = 1 + random() % (n / 2);
    options_.weights.assign(n, 1);
    if (one_in(2)) {
      for (Index i = 1; i < customers_; ++i) options_.weights[i] = 0.25 * (has_gaps + random() % 9);
    }
    plant();
    choose_rules();
    choose_aim();
    choose_settings();
  }

  void check() {
    try {
      if (!is_path_) return check(cluster(input_.similarity, options_));
      const double price = options_.preference[0];
      for (const Clustering& each : cluster_path(input_.similarity, options_, {price, price - 3}))
        check(each);
    } catch (const std::invalid_argument& error) {
      // Only a search that admits its failure may give up.
      if (std::string(error.what()).find("found") == std::string::npos) throw;
      ++refusals;
    }
  }

  static inline unsigned refusals = 0;

 private:
  bool one_in(unsigned cases) { return random_() % cases == 0; }

  std::vector<double> row(Index i, const std::vector<Index>& columns) const {
    std::vector<double> values(columns.size());
    if (!columns.empty()) input_.similarity->block({&i, 1}, columns, values.data());
    return values;
  }

  void plant() {
    std::vector<Index>& exemplars = planted_.exemplars;
    const Index first = rules_.sites ? customers_ : 0;
    const unsigned count = one_in(2) ? 2 : 1 + random_() % (1 + n_ / 8);
    is_planted_.resize(n_);
    is_planted_[first] = true;
    for (unsigned j = 1; j < count; ++j) is_planted_[first + random_() % (n_ - first)] = true;
    for (Index k = 0; k < n_; ++k) {
      is_planted_[k] = is_planted_[k] && options_.weights[k] > 0;
      if (is_planted_[k]) exemplars.push_back(k);
    }
    planted_.labels.assign(n_, -1);
    for (Index i = 0; i < customers_; ++i) {
      if (is_planted_[i]) continue;
      const std::vector<double> values = row(i, exemplars);
      const auto best = std::max_element(values.begin(), values.end());
      planted_.labels[i] = static_cast<Index>(best - values.begin());
      is_planted_[i] = *best == -kInfinity;
      if (is_planted_[i]) exemplars.push_back(i);
      if (!is_planted_[i]) worst_link_ = std::min(worst_link_, *best);
    }
    for (std::size_t j = 0; j < exemplars.size(); ++j)
      planted_.labels[exemplars[j]] = static_cast<Index>(j);
  }

  std::vector<Index> sizes_of(const Clustering& clustering) const {
    std::vector<Index> sizes(clustering.exemplars.size());
    for (Index i = 0; i < customers_; ++i) {
      if (clustering.labels[i] >= 0) ++sizes[clustering.labels[i]];
    }
    return sizes;
  }

  void choose_rules() {
    if (one_in(3))
      std::copy_n(planted_.exemplars.begin(), 1 + random_() % planted_.exemplars.size(),
                  std::back_inserter(rules_.fixed));
    if (worst_link_ < kInfinity && one_in(2)) {
      rules_.min_similarity = worst_link_ - 1e-6 * std::abs(worst_link_);
      rules_.outliers = one_in(2);
    }
    const std::vector<Index> sizes = sizes_of(planted_);
    const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
    if (one_in(6) && *least > 0) rules_.min_size = *least;
    if (one_in(6)) rules_.max_size = *most;
  }

  void choose_aim() {
    const double price = std::min(worst_link_, -0.1) * (0.5 + random_() % 8);
    const bool is_counted = one_in(3);
    if (is_counted) options_.n_clusters = static_cast<Index>(planted_.exemplars.size());
    if (one_in(4)) {
      for (Index k = 0; k < n_; ++k) {
        const bool is_barred = !is_planted_[k] && one_in(3);
        options_.preference.push_back(is_barred ? -kInfinity : price * (1 + random_() % 9 / 8.0));
      }
    } else if (!is_counted && (one_in(2) || (rules_.sites && !rules_.min_similarity))) {
      options_.preference = {price};
      is_path_ = one_in(3);
    }
    is_fewest_ = rules_.min_similarity && !is_counted && options_.preference.empty();
    if (!one_in(5)) return;
    for (Index k = 0; k < n_; ++k) {
      if (is_planted_[k] || one_in(3)) options_.candidates.push_back(k);
    }
  }

  void choose_settings() {
    options_.refine = one_in(4) ? Refine::none : one_in(3) ? Refine::swap : Refine::medoid;
    options_.certify = one_in(2);
    options_.messages.seed = random_();
    if (one_in(4)) options_.messages.engine = one_in(2) ? Engine::pruned : Engine::dense;
    if (one_in(6)) options_.messages.convergence = Convergence::exemplars;
    if (one_in(4) || n_ > 600) options_.messages.max_iterations = 1 + random_() % 60;
    if (one_in(8) && !rules_.any() && options_.candidates.empty() && !options_.n_clusters) {
      options_.sample_share = 0.4;
      options_.sweeps = 2;
    }
  }

  double net_of(const Clustering& clustering, const std::vector<double>& preference) const {
    double net = 0;
    for (Index k : clustering.exemplars)
      net += preference[preference.size() > 1 ? k : 0] + (options_.weights[k] - 1) * self_[k];
    for (Index i = 0; i < customers_; ++i) {
      const Index label = clustering.labels[i];
      if (label < 0) {
        net += options_.weights[i] * *rules_.min_similarity;
      } else if (clustering.exemplars[label] != i) {
        net += options_.weights[i] * row(i, {clustering.exemplars[label]})[0];
      }
    }
    return net;
  }

  void check_exemplars(const Clustering& result) const {
    const auto holds = [](const std::vector<Index>& rows, Index k) {
      return std::binary_search(rows.begin(), rows.end(), k);
    };
    const auto count = static_cast<Index>(result.exemplars.size());
    CHECK(std::is_sorted(result.exemplars.begin(), result.exemplars.end()));
    CHECK(count == options_.n_clusters.value_or(count));
    for (Index k : rules_.fixed) CHECK(holds(result.exemplars, k));
    for (Index j = 0; j < count; ++j) {
      const Index k = result.exemplars[j];
      CHECK(result.labels[k] == j && options_.weights[k] > 0 && (!rules_.sites || k >= customers_));
      CHECK(options_.candidates.empty() || holds(options_.candidates, k));
    }
    for (Index size : sizes_of(result))
      CHECK(size >= rules_.min_size.value_or(0) && size <= rules_.max_size.value_or(n_));
  }

  void check(const Clustering& result) const {
    check_exemplars(result);
    const double limit = rules_.min_similarity.value_or(-kInfinity);
    for (Index i = 0; i < customers_; ++i) {
      const Index label = result.labels[i];
      CHECK(label >= 0 || rules_.outliers);
      if (label >= 0 && result.exemplars[label] == i) continue;
      std::vector<double> links = row(i, result.exemplars);
      const double own = label < 0 ? limit : links[label];
      CHECK(own >= lowest_link(limit) && close({own}, {result.similarity[i]}, 1e-6));
      links.push_back(limit);
      CHECK(rules_.has_sizes() ||
            close({own}, {*std::max_element(links.begin(), links.end())}, 1e-6));
    }
    const double net = net_of(result, result.preference), slack = 1e-6 * (1 + std::abs(net));
    CHECK(std::isfinite(net) && std::abs(net - result.net_similarity) <= slack);
    CHECK(result.upper_bound.has_value() == options_.certify);
    if (!options_.certify) return;
    CHECK(*result.upper_bound >= net - slack);
    CHECK(is_fewest_ || *result.upper_bound >= net_of(planted_, result.preference) - slack);
  }

  std::mt19937& random_;
  const Input input_;
  const Index n_;
  Index customers_;
  ClusterOptions options_;
  Constraints& rules_ = options_.constraints;
  std::vector<double> self_;
  Clustering planted_;
  std::vector<bool> is_planted_;
  double worst_link_ = kInfinity;
  bool is_path_ = false, is_fewest_ = false;
};

void search(const std::vector<std::string>& among, Index least, Index most, unsigned share) {
  unsigned calls = PlantedCall::refusals = 0;
  for_all_seeds(
      [&](std::mt19937& random, unsigned) {
        const std::string& kind = among[random() % among.size()];
        PlantedCall(kind, least + random() % (most - least), random).check();
        ++calls;
      },
      share);
  CHECK(PlantedCall::refusals <= 1 + calls / 10);
}

}  // namespace

TEST(small_planted_calls_keep_their_rules_and_bounds) { search(kinds, 1, 60, 1); }

TEST(planted_calls_that_go_from_coarse_to_fine_keep_their_rules_and_bounds) {
  search({"planar", "clumped", "manhattan", "wide", "sphere", "terms", "triangle"}, 700, 900, 25);
}

TEST(planted_calls_of_thousands_of_points_keep_their_rules_and_bounds) {
  search({"planar", "clumped", "sphere"}, 2050, 2200, 75);
}
