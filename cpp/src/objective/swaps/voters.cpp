#include "objective/swaps/voters.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Blocks are large both ways, as a source may have work to do for each row and each column.
constexpr std::size_t kBatchedAtOnce = 16 * kBatch, kStreamedAtOnce = 256;

}  // namespace

Voters::Voters(const Costs& costs, std::vector<Index> rows, Span<float> weights,
               std::vector<float> own_costs, std::vector<Index> exemplars)
    : costs_(&costs),
      rows_(std::move(rows)),
      exemplars_(std::move(exemplars)),
      place_of_(positions_of(rows_, costs.problem.size())),
      label_of_(positions_of(exemplars_, costs.problem.size())),
      second_labels_(rows_.size()),
      own_costs_(std::move(own_costs)),
      payments_(rows_.size()) {
  for (std::size_t j = 0; j < rows_.size(); ++j) payments_[j].weight = weights[j];
  settle(index_range(0, rows_.size()));
}

void Voters::move_to(std::vector<Index> exemplars) {
  for (Index k : exemplars_) label_of_[k] = -1;
  exemplars_ = std::move(exemplars);
  for (std::size_t label = 0; label < exemplars_.size(); ++label)
    label_of_[exemplars_[label]] = static_cast<Index>(label);
  settle(index_range(0, rows_.size()));
}

Voters Voters::everyone(const Costs& costs, std::vector<Index> exemplars) {
  const Index n = costs.problem.size();
  std::vector<float> weights(n);
  for (Index i = 0; i < n; ++i) weights[i] = static_cast<float>(costs.weight(i));
  return {costs, index_range(0, n), weights, std::vector<float>(n), std::move(exemplars)};
}

std::vector<Index> Voters::labels() const {
  std::vector<Index> labels(payments_.size());
  for (std::size_t j = 0; j < labels.size(); ++j) labels[j] = payments_[j].label;
  return labels;
}

std::pair<Index, double> Voters::cheapest_drop() const {
  std::vector<double> losses;
  for (Index k : exemplars_) losses.push_back(-costs_->opening(k));
  losses.push_back(kInfinity);
  for (const Payment& row : payments_)
    losses[row.label] += double{row.weight} * (row.second - row.first);
  const auto least = std::min_element(losses.begin(), losses.end());
  return {static_cast<Index>(least - losses.begin()), *least};
}

void Voters::drop(Index label) {
  label_of_[exemplars_[label]] = -1;
  exemplars_.erase(exemplars_.begin() + label);
  for (Index k : Indices(exemplars_).slice(label, exemplars_.size())) --label_of_[k];
  std::vector<Index> unsure;
  for (std::size_t j = 0; j < payments_.size(); ++j) {
    if (payments_[j].label == label || second_labels_[j] == label)
      unsure.push_back(static_cast<Index>(j));
    payments_[j].label -= payments_[j].label > label;
    second_labels_[j] -= second_labels_[j] > label;
  }
  settle(unsure);
}

double Voters::total() const {
  double sum = payment();
  for (Index k : exemplars_) sum += costs_->opening(k);
  return sum;
}

double Voters::payment() const {
  double sum = 0;
  for (const Payment& payment : payments_) sum += double{payment.weight} * payment.first;
  return sum;
}

void Voters::settle(Indices places) {
  const auto outside = static_cast<Index>(exemplars_.size());
  costs_->problem.runtime().parallel_ranges(
      places.size(), kBatchedAtOnce, [&](std::size_t first, std::size_t last) {
        const Indices part = places.slice(first, last - first);
        const std::vector<Index> rows = take(rows_, part);
        LeastTwo least[kBatchedAtOnce / kBatch];
        const std::size_t batches = (part.size() - 1) / kBatch + 1,
                          pitch = std::min(kStreamedAtOnce, exemplars_.size());
        for (std::size_t j = 0; j < batches * kBatch; ++j) {
          LeastTwo& two = least[j / kBatch];
          two.first.lane[j % kBatch] = costs_->outside(rows[std::min(j, rows.size() - 1)]);
          two.second.lane[j % kBatch] = Costs::kHighest;
          two.first_place.lane[j % kBatch] = two.second_place.lane[j % kBatch] = outside;
        }
        const std::unique_ptr<BatchCosts[]> storage(new BatchCosts[batches * pitch]);
        BatchCosts* const block = storage.get();
        for (Index start = 0; start < outside; start += kStreamedAtOnce) {
          const Indices stream = Indices(exemplars_).slice(start, kStreamedAtOnce);
          costs_->fill(rows, stream, true, block, pitch);
          for (std::size_t j = 0; j < rows.size(); ++j) {
            const auto at = static_cast<std::size_t>(label_of_[rows[j]] - start);
            if (at < stream.size())
              block[j / kBatch * pitch + at].lane[j % kBatch] = own_costs_[part[j]];
          }
          for (std::size_t b = 0; b < batches; ++b) {
            swap_kernels().keep_least_two(block + b * pitch, static_cast<Index>(stream.size()),
                                          start, least[b]);
          }
        }
        for (std::size_t j = 0; j < rows.size(); ++j) {
          const LeastTwo& two = least[j / kBatch];
          Payment& payment = payments_[part[j]];
          payment = {two.first.lane[j % kBatch], two.second.lane[j % kBatch], payment.weight,
                     two.first_place.lane[j % kBatch]};
          second_labels_[part[j]] = two.second_place.lane[j % kBatch];
        }
      });
}

void Voters::fill(Indices candidates, BatchCosts* out) const {
  const std::size_t n = rows_.size(), across = (candidates.size() - 1) / kBatchedAtOnce + 1;
  costs_->problem.runtime().parallel_for(across * ((n - 1) / kStreamedAtOnce + 1),
                                         [&](std::size_t task, int) {
                                           const std::size_t left = task % across * kBatchedAtOnce,
                                                             top = task / across * kStreamedAtOnce;
                                           costs_->fill(candidates.slice(left, kBatchedAtOnce),
                                                        Indices(rows_).slice(top, kStreamedAtOnce),
                                                        false, out + left / kBatch * n + top, n);
                                         });
  for (std::size_t j = 0; j < candidates.size(); ++j) {
    const Index place = place_of_[candidates[j]];
    if (place >= 0) out[j / kBatch * n + place].lane[j % kBatch] = own_costs_[place];
  }
}

void Voters::swap(Index label, Index exemplar, const BatchCosts* batch, int lane) {
  label_of_[std::exchange(exemplars_[label], exemplar)] = -1;
  label_of_[exemplar] = label;
  std::vector<Index> unsure;
  for (std::size_t j = 0; j < payments_.size(); ++j) {
    Payment& payment = payments_[j];
    Index& second_label = second_labels_[j];
    const float cost = batch[j].lane[lane];
    const bool loses_first = payment.label == label;
    if (cost > payment.second) {
      if (loses_first || second_label == label) unsure.push_back(static_cast<Index>(j));
    } else if (loses_first) {
      payment.first = cost;
    } else if (cost < payment.first) {
      payment.second = std::exchange(payment.first, cost);
      second_label = std::exchange(payment.label, label);
    } else {
      payment.second = cost;
      second_label = label;
    }
  }
  settle(unsure);
}

}  // namespace affinityprop
