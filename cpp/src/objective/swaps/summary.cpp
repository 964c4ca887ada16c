#include "objective/swaps/summary.hpp"

#include "base/common.hpp"
#include "objective/sampling.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRounds = 4;

}  // namespace

Voters sample_voters(const Costs& costs, const Summary& summary, const Voters& all,
                     std::size_t size, std::uint64_t seed) {
  const std::vector<Payment>& payments = all.payments();
  std::vector<double> mass(all.exemplars().size() + 1);
  double paid = 1e-30;
  for (const Payment& row : payments) {
    mass[row.label] += row.weight;
    paid += double{row.weight} * std::abs(row.first);
  }
  const auto chance_of = [&](Index i) {
    const Payment& row = payments[i];
    const double share =
        std::abs(row.first) / paid + 1.0 / payments.size() + 1 / (mass[row.label] * mass.size());
    return row.weight > 0 ? std::min(row.weight * share * size / 3, 1.0) : 0;
  };
  std::vector<Index> rows;
  double due = uniform(seed, 0);
  for (Index i : summary.by_cell) {
    if ((due += chance_of(i)) >= 1) due -= 1, rows.push_back(i);
  }
  // Rows of one cluster in a row would wait for each other's sums.
  shuffle(rows, seed);
  std::vector<float> weights, own_costs;
  for (Index i : rows) {
    weights.push_back(static_cast<float>(payments[i].weight / chance_of(i)));
    // The rows that it stands for are near it, but not at it.
    own_costs.push_back(static_cast<float>((1 - chance_of(i)) * summary.neighbour_cost[i]));
  }
  return {costs, std::move(rows), weights, std::move(own_costs), all.exemplars()};
}

Summary::Summary(const Costs& costs, std::size_t size, std::uint64_t seed)
    : cells(costs.problem.size(), -1), cost(cells.size(), Costs::kHighest), neighbour_cost(cost) {
  const Problem& whole = costs.problem;
  Voters voters = Voters::everyone(costs, {});
  std::vector<double> odds = whole.weights();
  for (std::size_t round = 0; round < kRounds; ++round) {
    const std::vector<Index> drawn =
        draw(whole, whole.candidates(), odds, size * (round + 1) / kRounds - points.size(),
             seed + round);
    voters.move_to(drawn);
    for (Index i = 0; i < whole.size(); ++i) {
      const Payment& payment = voters.payments()[i];
      const bool is_drawn = voters.label_of(i) >= 0;
      neighbour_cost[i] = std::min(neighbour_cost[i], is_drawn ? payment.second : payment.first);
      if (payment.first < cost[i] || is_drawn) {
        cost[i] = payment.first;
        cells[i] = payment.label == static_cast<Index>(drawn.size())
                       ? -1
                       : static_cast<Index>(points.size()) + payment.label;
      }
      if (odds[i] > 0) odds[i] = is_drawn ? 0 : costs.weight(i) * std::max(cost[i], 1e-20f);
    }
    points.insert(points.end(), drawn.begin(), drawn.end());
  }
  std::vector<Index> starts(points.size() + 1);
  for (Index cell : cells) ++starts[cell + 1];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  by_cell.resize(cells.size());
  for (Index i = 0; i < whole.size(); ++i) by_cell[starts[cells[i] + 1]++] = i;
}

Problem Summary::problem(const Costs& costs, std::shared_ptr<Runtime> runtime) const {
  const Problem& whole = costs.problem;
  std::vector<Index> members = points, barred_member(points.size(), -1);
  std::vector<double> weights = take(whole.weights(), points),
                      preferences = take(whole.preferences(), points);
  for (Index i = 0; i < whole.size(); ++i) {
    const Index cell = cells[i];
    if (cell < 0 || points[cell] == i) continue;
    if (whole.preferences()[i] > -kInfinity) {
      weights[cell] += whole.weights()[i];
      preferences[cell] += whole.weights()[i] * costs.similarity_of(cost[i]);
    } else if (barred_member[cell] >= 0) {
      weights[barred_member[cell]] += whole.weights()[i];
    } else {
      barred_member[cell] = static_cast<Index>(members.size());
      members.push_back(i);
      weights.push_back(whole.weights()[i]);
      preferences.push_back(-kInfinity);
    }
  }
  std::vector<double> offers;
  for (std::size_t j = 0; j < members.size() && !whole.outside_offers().empty(); ++j) {
    offers.push_back(whole.outside_offer(members[j]) / whole.weights()[members[j]] * weights[j]);
  }
  return Problem(whole.similarity().select(members), std::move(preferences), std::move(weights), {},
                 std::move(runtime))
      .with_outside_offers(std::move(offers));
}

}  // namespace affinityprop
