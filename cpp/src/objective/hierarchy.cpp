// Each cluster keeps its summed similarity to every column, so a merge adds two rows, and a pair's
// linkage takes a look at its more central members. A cluster queues its best older partner; once
// that has gone, the queued linkage is still an upper bound, and is renewed only if it comes up.

#include "affinityprop/hierarchy.hpp"

#include <queue>
#include <tuple>

#include "base/common.hpp"
#include "base/platform.hpp"

namespace affinityprop {
namespace {

/// Sums this close, relatively, differ by the order of their terms alone.
constexpr double kTiedSums = 1e-12;

struct Group {
  /// By falling sum from their own cluster. Empty once merged.
  std::vector<Index> members;
  /// For every column or, from a sparse source, for the rising `columns` that all members reach.
  /// It is -inf for the members themselves.
  std::vector<double> sums;
  double largest_sum = -kInfinity;
  /// Where the leaves are points, each column's largest similarity from any of several members.
  std::vector<double> closest;
  std::vector<Index> columns;
  /// From a sparse source, the first clusters that have a link from or to this one.
  std::vector<Index> linked;
};

/// Among one cluster's offers. The oldest partner wins a tie.
bool is_lower(const Merge& a, const Merge& b) {
  return std::tie(a.linkage, b.first) < std::tie(b.linkage, a.first);
}

class Agglomeration {
 public:
  Agglomeration(const Similarity& similarity, Span<double> diagonal, Indices labels, Indices barred,
                Runtime& runtime)
      : runtime_(runtime),
        sparse_(similarity.traits().sparse),
        groups_(*std::max_element(labels.begin(), labels.end()) + 1),
        successor_(index_range(0, groups_.size())),
        living_(successor_),
        group_of_(labels.begin(), labels.end()),
        own_sum_(labels.size(), -kInfinity),
        own_mean_(labels.size()),
        memory_(runtime, "the hierarchy's sums", "Start from a result with fewer clusters.") {
    for (Index i = 0; i < similarity.size(); ++i) groups_[labels[i]].members.push_back(i);
    for (const Group& group : groups_) {
      require(!group.members.empty(), "labels must run from 0 without gaps");
    }
    sparse_ ? sum_links(similarity, diagonal, labels) : sum_rows(similarity, diagonal);
    for (Index k = 0; k < similarity.size(); ++k) {
      if (double* sum = find_sum(groups_[labels[k]], k))
        own_sum_[k] = std::exchange(*sum, -kInfinity);
    }
    if (!sparse_ && group_of_ == living_) asymmetry_ = asymmetry();
    for (Index k : barred) own_sum_[k] = -kInfinity;
    runtime_.parallel_for(groups_.size(), [&](std::size_t g, int) { rank(groups_[g]); });
  }

  std::vector<Merge> run() {
    std::vector<Merge> offers(groups_.size()), merges;
    runtime_.parallel_for(offers.size(), [&](Index g, int) { offers[g] = best_offer(g, false); });
    // Among ties the oldest cluster goes first, or each merge would renew all the others' offers.
    const auto is_worse = [](const Merge& a, const Merge& b) {
      return std::tie(a.linkage, b.second) < std::tie(b.linkage, a.second);
    };
    std::priority_queue queue(is_worse, std::move(offers));
    while (!queue.empty() && queue.top().linkage > -kInfinity) {
      runtime_.checkpoint();
      const Merge offer = queue.top();
      queue.pop();
      if (groups_[offer.second].members.empty()) continue;
      const bool is_current = !groups_[offer.first].members.empty();
      if (is_current) merges.push_back(offer);
      queue.push(best_offer(is_current ? join(offer.first, offer.second) : offer.second, true));
    }
    return merges;
  }

 private:
  void sum_rows(const Similarity& similarity, Span<double> diagonal) {
    constexpr std::size_t kRows = 64, kColumns = 4096;
    const std::size_t n = similarity.size();
    memory_.add(8.0 * n * groups_.size());
    const std::vector<Index> everyone = index_range(0, n);
    const std::size_t grain = 1 + kRows * groups_.size() / n;
    runtime_.parallel_ranges(groups_.size(), grain, [&](std::size_t first, std::size_t last) {
      std::vector<Index> rows;
      std::vector<double*> sums;
      for (std::size_t g = first; g < last; ++g) {
        groups_[g].sums.resize(n);
        rows.insert(rows.end(), groups_[g].members.begin(), groups_[g].members.end());
        sums.resize(rows.size(), groups_[g].sums.data());
      }
      std::vector<double> values(kRows * std::min(n, kColumns));
      for (std::size_t left = 0; left < n; left += kColumns) {
        const Indices columns = Indices(everyone).slice(left, kColumns);
        for (std::size_t top = 0; top < rows.size(); top += kRows) {
          runtime_.checkpoint();
          const Indices part = Indices(rows).slice(top, kRows);
          similarity.block(part, columns, values.data());
          for (std::size_t j = 0; j < part.size(); ++j) {
            double *const row = &values[j * columns.size()], *const sum = sums[top + j] + left;
            if (part[j] - left < columns.size()) row[part[j] - left] = diagonal[part[j]];
            for (std::size_t k = 0; k < columns.size(); ++k) sum[k] += row[k];
          }
        }
      }
    });
  }

  void sum_links(const Similarity& similarity, Span<double> diagonal, Indices labels) {
    const auto search = make_search(similarity, index_range(0, similarity.size()), runtime_);
    runtime_.parallel_for(groups_.size(), [&](std::size_t g, int) {
      Group& group = groups_[g];
      for (Index i : group.members) {
        const Query query = {i, 1, -kInfinity, kInfinity};
        search->within({&query, 1}, [&](std::size_t, std::vector<Hit>& hits) {
          hits.push_back({i, diagonal[i]});
          std::sort(hits.begin(), hits.end(), [](Hit a, Hit b) { return a.column < b.column; });
          Group row;
          for (const Hit& hit : hits) {
            row.columns.push_back(hit.column);
            row.sums.push_back(hit.similarity);
          }
          if (i != group.members[0]) add_sums(row, group);
          group.columns = std::move(row.columns);
          group.sums = std::move(row.sums);
        });
      }
      memory_.add(32.0 * group.columns.size());
    });
    for (Index g = 0; g < static_cast<Index>(groups_.size()); ++g) {
      for (Index k : groups_[g].columns) {
        groups_[g].linked.push_back(labels[k]);
        groups_[labels[k]].linked.push_back(g);
      }
    }
  }

  /// The largest difference between s(i, k) and s(k, i).
  double asymmetry() const {
    constexpr std::size_t kSide = 32;
    std::vector<double> largest(groups_.size());
    runtime_.parallel_ranges(groups_.size(), kSide, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = 0; i < last; ++i) {
        const double* const row = groups_[i].sums.data();
        prefetch(&groups_[std::min(i + 8, last - 1)].sums[first], last - first);
        for (std::size_t k = first; k < last; ++k)
          largest[k] = std::max(largest[k], std::abs(row[k] - groups_[k].sums[i]));
      }
    });
    return *std::max_element(largest.begin(), largest.end());
  }

  template <class SomeGroup>
  auto find_sum(SomeGroup& group, Index column) const -> decltype(group.sums.data()) {
    if (!sparse_) return &group.sums[column];
    const auto found = std::lower_bound(group.columns.begin(), group.columns.end(), column);
    if (found == group.columns.end() || *found != column) return nullptr;
    return &group.sums[found - group.columns.begin()];
  }

  double sum_at(const Group& group, Index column) const {
    const double* sum = find_sum(group, column);
    return sum ? *sum : -kInfinity;
  }

  void add_sums(Group& group, const Group& other) const {
    if (!sparse_) {
      for (std::size_t k = 0; k < group.sums.size(); ++k) group.sums[k] += other.sums[k];
      return;
    }
    std::size_t kept = 0;
    for (std::size_t j = 0; j < group.sums.size(); ++j) {
      group.sums[kept] = group.sums[j] + sum_at(other, group.columns[j]);
      group.columns[kept] = group.columns[j];
      kept += group.sums[kept] > -kInfinity;
    }
    group.sums.resize(kept);
    group.columns.resize(kept);
  }

  void rank(Group& group) {
    std::stable_sort(group.members.begin(), group.members.end(),
                     [&](Index a, Index b) { return own_sum_[a] > own_sum_[b]; });
    for (Index k : group.members) own_mean_[k] = own_sum_[k] / group.members.size();
    group.largest_sum = std::reduce(group.sums.begin(), group.sums.end(), -kInfinity,
                                    [](double a, double b) { return std::max(a, b); });
  }

  static const double* closest(const Group& group) {
    return (group.closest.empty() ? group.sums : group.closest).data();
  }

  Index join(Index first, Index second) {
    Group joint = std::exchange(groups_[first], {});
    Group other = std::exchange(groups_[second], {});
    for (Index k : joint.members) own_sum_[k] += sum_at(other, k);
    for (Index k : other.members) own_sum_[k] += sum_at(joint, k);
    if (asymmetry_ < kInfinity) {
      const double *const a = closest(joint), *const b = closest(other);
      for (std::size_t k = 0; k < joint.sums.size(); ++k) {
        const double larger = std::max(a[k], b[k]);
        joint.sums[k] += other.sums[k];
        other.sums[k] = larger;
      }
      joint.closest = std::move(other.sums);
    } else {
      add_sums(joint, other);
    }
    joint.members.insert(joint.members.end(), other.members.begin(), other.members.end());
    joint.linked.insert(joint.linked.end(), other.linked.begin(), other.linked.end());
    rank(joint);
    const auto id = static_cast<Index>(groups_.size());
    for (Index k : joint.members) group_of_[k] = id;
    groups_.push_back(std::move(joint));
    successor_.push_back(successor_[first] = successor_[second] = id);
    if (!sparse_) {
      for (Index g : {first, second}) {
        living_.erase(std::lower_bound(living_.begin(), living_.end(), g));
      }
      living_.push_back(id);
    }
    return id;
  }

  Merge offer(Index first, Index second) const {
    Index exemplar = -1;
    double best = -kInfinity, sides[2] = {-kInfinity, -kInfinity};
    const Group* const pair[2] = {&groups_[first], &groups_[second]};
    for (int home = 0; home < 2; ++home) {
      const Group& other = *pair[1 - home];
      for (Index k : pair[home]->members) {
        if (own_sum_[k] + other.largest_sum < best - 2 * kTiedSums * std::abs(best)) break;
        const double visiting = sum_at(other, k), sum = own_sum_[k] + visiting;
        const double tie = kTiedSums * std::abs(sum);
        if (!(k < exemplar ? sum + tie >= best : sum - tie > best)) continue;
        best = sum;
        exemplar = k;
        sides[home] = own_sum_[k];
        sides[1 - home] = visiting;
      }
    }
    const double means = sides[0] / pair[0]->members.size() + sides[1] / pair[1]->members.size();
    return {first, second, exemplar, means / 2};
  }

  /// The best merge of a cluster with an older one; the oldest on ties. A long scan is `shared`
  /// among the threads.
  Merge best_offer(Index g, bool shared) {
    if (sparse_) {
      std::vector<Index>& linked = groups_[g].linked;
      for (Index& other : linked) {
        while (successor_[other] != other) other = successor_[other];
      }
      std::sort(linked.begin(), linked.end());
      linked.erase(std::unique(linked.begin(), linked.end()), linked.end());
    }
    const std::vector<Index>& partners = sparse_ ? groups_[g].linked : living_;
    Indices older = Indices(partners).slice(
        0, std::lower_bound(partners.begin(), partners.end(), g) - partners.begin());
    std::vector<Index> few;
    if (asymmetry_ < kInfinity) older = few = plausible(g);
    constexpr std::size_t kShare = 256;
    if (!shared || older.size() < 2 * kShare) return best_among(older, g);
    std::vector<Merge> offers(1 + (older.size() - 1) / kShare);
    runtime_.parallel_for(offers.size(), [&](std::size_t j, int) {
      offers[j] = best_among(older.slice(j * kShare, kShare), g);
    });
    return *std::max_element(offers.begin(), offers.end(), is_lower);
  }

  /// The older clusters that could beat a first guess, as far as the rows of `g` alone show it. If
  /// the joint exemplar is in the other cluster, they hold its mean; if not, `closest` bounds that.
  std::vector<Index> plausible(Index g) const {
    const Group& group = groups_[g];
    const std::size_t count = std::min<std::size_t>(g, group_of_.size());
    const double share = 1.0 / group.members.size(), own = own_mean_[group.members[0]] + asymmetry_;
    const double *const sums = group.sums.data(), *const near = closest(group);
    const double* const means = own_mean_.data();
    const auto there = [&](std::size_t k) { return share * sums[k] + means[k]; };
    const auto bound = [&](std::size_t k) { return std::max(there(k), own + near[k]); };
    // The row is folded, which vectors do well, so that one look dismisses several columns.
    const std::size_t width = count / 16 + 1;
    std::vector<double> tops(width, -kInfinity);
    for (std::size_t first = 0; first < count; first += width) {
      for (std::size_t j = 0, end = std::min(width, count - first); j < end; ++j) {
        const double value = bound(first + j), top = tops[j];
        tops[j] = std::max(top, value);
      }
    }

    Index guess = g;
    double bar = -kInfinity;
    const auto for_each_better = [&](auto value, auto visit) {
      for (std::size_t j = 0; j < width; ++j) {
        if (tops[j] < bar) continue;
        for (std::size_t k = j; k < count; k += width) {
          // One branch, as ties would make two erratic.
          if ((value(k) >= bar) & (group_of_[k] < (value(k) > bar ? g : guess))) visit(k);
        }
      }
    };
    for_each_better(there, [&](std::size_t k) { bar = there(k), guess = group_of_[k]; });
    if (guess == g) return {};
    bar = 2 * offer(guess, g).linkage;
    bar -= kTiedSums * (std::abs(bar) + std::abs(own));
    std::vector<Index> few = {guess};
    std::vector<char> is_listed(g);
    is_listed[guess] = true;
    for_each_better(bound, [&](std::size_t k) {
      if (!std::exchange(is_listed[group_of_[k]], true)) few.push_back(group_of_[k]);
    });
    return few;
  }

  Merge best_among(Indices older, Index g) const {
    Merge best = {-1, g, -1, -kInfinity};
    const Indices mine = Indices(groups_[g].members).slice(0, sparse_ ? 0 : 8);
    for (std::size_t j = 0; j < older.size(); ++j) {
      // Each look at another cluster's sums misses the cache, so it is announced ahead.
      const Group& ahead = groups_[older[std::min(j + 12, older.size() - 1)]];
      for (Index k : mine) prefetch(&ahead.sums[k]);
      prefetch(ahead.members.data());
      const Merge merge = offer(older[j], g);
      if (is_lower(best, merge)) best = merge;
    }
    return best;
  }

  Runtime& runtime_;
  bool sparse_;
  std::vector<Group> groups_;
  /// The cluster that each was merged into, or itself.
  std::vector<Index> successor_;
  /// The clusters that are not merged yet, oldest first.
  std::vector<Index> living_;
  std::vector<Index> group_of_;
  /// Each point's summed and mean similarity from its own cluster.
  std::vector<double> own_sum_, own_mean_;
  /// Infinite unless the leaves are the points of a dense source.
  double asymmetry_ = kInfinity;
  Reservation memory_;
};

}  // namespace

std::vector<Merge> agglomerate(const Similarity& similarity, Span<double> diagonal, Indices labels,
                               Runtime& runtime, Indices barred) {
  const std::size_t n = checked_size(similarity.size());
  require(labels.size() == n && diagonal.size() == n,
          "labels and diagonal must have one value for each point");
  require_points(labels, similarity.size(), "a label is out of range");
  require_points(barred, similarity.size(), "a barred point's index is out of range");
  for (double value : diagonal) require(std::isfinite(value), "diagonal must be finite");
  return Agglomeration(similarity, diagonal, labels, barred, runtime).run();
}

}  // namespace affinityprop
