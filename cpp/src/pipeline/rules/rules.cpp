// What the constraints ask of the options and of the rows.

#include "pipeline/rules/rules.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Relative to the least weight: a row of this weight decides nothing, and is still served.
constexpr double kTokenWeight = 0x1p-60;

std::string named(const char* name, Index value) { return name + ("=" + std::to_string(value)); }

void refuse_if(bool condition, const std::string& message) {
  if (condition) throw std::invalid_argument(message);
}

}  // namespace

std::string name_of_count(const ClusterOptions& options, Index count) {
  return named(options.constraints.sites ? "n_sites" : "n_clusters", count);
}

Rules::Rules(const ClusterOptions& options, Index rows)
    : options_(options),
      constraints_(options.constraints),
      customers_(rows - constraints_.sites),
      is_fixed_(rows) {
  const Constraints& rules = constraints_;
  require(rules.sites >= 0 && rules.sites < rows, "sites must leave at least one customer");
  require_points(rules.fixed, rows, "fixed must be indices of rows");
  for (Index k : rules.fixed) {
    require(!is_fixed_[k], "fixed names a row twice");
    require(!rules.sites || is_site(k), "fixed must name sites, and not customers");
    is_fixed_[k] = true;
  }
  require(std::abs(rules.min_similarity.value_or(0)) < kLargestMagnitude,
          "the limit must be within 1e250 in size, as a similarity");
  require(rules.min_similarity || !rules.outliers,
          "outliers needs max_distance or min_similarity, which sets an outlier's price");
  require(!rules.sites || rules.min_similarity || options.n_clusters || !options.preference.empty(),
          "sites need n_sites, an opening_cost or a limit: otherwise every site is worth opening");
  require(!rules.sites || !options.preference_quantile,
          "sites take an opening cost, and no preference_quantile");
  require(!options.assign_by_criterion,
          "assign=\"criterion\" cannot keep constraints: drop one of the two");
  require(!(options.sample_size || options.sample_share) || !rules.min_similarity || rules.outliers,
          "a sample of candidates may leave points with no exemplar within the limit: drop "
          "candidates, or name them by index");
  if (const std::optional<Index> count = options.n_clusters) {
    refuse_if(static_cast<std::size_t>(*count) < rules.fixed.size(),
              name_of_count(options_, *count) + " is fewer than the " +
                  std::to_string(rules.fixed.size()) + " fixed ones, which count toward it");
  }
  if (rules.has_sizes()) check_sizes();
}

void Rules::check_sizes() const {
  const Index least = constraints_.min_size.value_or(0);
  const Index most = constraints_.max_size.value_or(std::max(least, customers_));
  require(least >= 0 && most > 0, "min_size and max_size must be positive");
  const std::string low = named("min_size", least), high = named("max_size", most);
  const std::string all =
      "the " + std::to_string(customers_) + (constraints_.sites ? " customers" : " points");
  refuse_if(least > most, low + " is above " + high);
  const bool takes_all = !constraints_.outliers;
  const std::int64_t needed = takes_all ? (customers_ - 1) / most + 1 : 0;
  if (const std::optional<Index> count = options_.n_clusters) {
    refuse_if(*count < needed, name_of_count(options_, *count) + " with " + high + " cannot hold " +
                                   all + ": it takes at least " + std::to_string(needed));
    refuse_if(std::int64_t{*count} * least > customers_,
              name_of_count(options_, *count) + " with " + low + " needs more than " + all);
  }
  const auto fixed = static_cast<std::int64_t>(constraints_.fixed.size());
  refuse_if(least > customers_, low + " is more than " + all);
  refuse_if(fixed * least > customers_,
            std::to_string(fixed) + " fixed exemplars with " + low + " need more than " + all);
  refuse_if(needed * least > customers_,
            "no number of clusters with " + low + " and " + high + " holds exactly " + all);
}

bool Rules::wants_fewest() const {
  return constraints_.min_similarity && !options_.n_clusters && options_.preference.empty() &&
         !options_.preference_quantile;
}

bool Rules::is_weightless(Index row) const {
  return !options_.weights.empty() && options_.weights[row] == 0;
}

void Rules::amend(Rows& rows) const {
  double least = kInfinity;
  for (Index i = 0; i < rows.size(); ++i) {
    if (!is_weightless(i)) least = std::min(least, rows.weights[i]);
  }
  const double lowest =
      constraints_.min_similarity ? lowest_link(*constraints_.min_similarity) : -kInfinity;
  rows.stays_apart.assign(rows.size(), constraints_.has_sizes());
  for (Index i = 0; i < rows.size(); ++i) {
    if (is_weightless(i)) rows.weights[i] = is_fixed(i) ? 1 : kTokenWeight * least;
    if (is_site(i)) rows.weights[i] = 1;
    if (is_fixed(i) || is_site(i) || rows.copies.similarity[i] < lowest) rows.stays_apart[i] = true;
  }
}

void Rules::bar(const std::vector<double>& given, std::vector<double>& allowed) const {
  for (Index i = 0; i < static_cast<Index>(given.size()); ++i) {
    if (constraints_.sites ? !is_site(i) : is_weightless(i)) allowed[i] = -kInfinity;
  }
  for (Index k : constraints_.fixed) {
    refuse_if(given[k] == -kInfinity,
              constraints_.sites
                  ? "site " + std::to_string(k - customers_) + " is fixed, but costs inf to open"
                  : "point " + std::to_string(k) + " is fixed, but a preference of -inf bars it");
    allowed[k] = given[k];
  }
}

void Rules::restate(const Rows& rows, Clustering& result) const {
  if (constraints_.sites)
    result.preference = options_.preference.empty() ? std::vector<double>{0} : options_.preference;
  double net = 0;
  for (Index i = 0; i < rows.size(); ++i) {
    Index& label = result.labels[i];
    if (label >= 0 && result.exemplars[label] == i) {
      net += rows.standing_alone(i, result.preference[result.preference.size() > 1 ? i : 0]);
    } else if (is_site(i)) {
      label = -1;
    } else {
      if (label < 0) {
        result.similarity[i] = *constraints_.min_similarity;
        double& second = result.second_similarity[i];
        if (second < lowest_link(result.similarity[i])) second = -kInfinity;
      }
      if (!is_weightless(i)) net += rows.weights[i] * result.similarity[i];
    }
  }
  if (result.upper_bound)
    result.upper_bound = net + std::max(*result.upper_bound - result.net_similarity, 0.0);
  result.net_similarity = net;
  for (Index k : constraints_.fixed) result.run.evidence[k] = kInfinity;
}

}  // namespace affinityprop
