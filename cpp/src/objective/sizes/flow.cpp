// The assignment under sizes is a minimum-cost flow, found by shortest paths among the clusters: an
// arc moves the member that minds least from one cluster to another. Points know only their few
// best options, and learn of others when the prices show that those matter.

#include "base/common.hpp"
#include "objective/sizes/sizes.hpp"

namespace affinityprop {
namespace {

constexpr Index kFirstOptions = 8;
constexpr std::size_t kFurtherOptions = 3;
constexpr double kRounding = 1e-12;
/// The time of a look at an arc, in that of a visit to an option.
constexpr double kWorkOfArc = 0.03;

/// A min-heap of points, or of nodes.
class Queue {
 public:
  using Entry = std::pair<double, Index>;

  bool empty() const { return entries_.empty(); }
  const Entry& top() const { return entries_.front(); }
  void push(double key, Index item) {
    entries_.emplace_back(key, item);
    std::push_heap(entries_.begin(), entries_.end(), std::greater<>());
  }
  void pop() {
    std::pop_heap(entries_.begin(), entries_.end(), std::greater<>());
    entries_.pop_back();
  }
  void clear() { entries_.clear(); }

 private:
  std::vector<Entry> entries_;
};

struct Option {
  Index node;
  double value;
};

struct Arc {
  Index to;
  /// What its first mover would lose; infinite if it has none.
  double cost = kInfinity;
  /// By what they would lose. Points that have moved away are dropped when they come first.
  Queue movers;
};

/// A cluster, the outside offers, or the hub through which the others trade places.
struct Node {
  Index least = 0, most = 0;
  /// The size that it aims at, and how many members it has over that.
  Index target = 0, excess = 0;
  double price = 0;
  /// By rising `to`.
  std::vector<Arc> arcs;
  /// No path leads from here to a node that lacks members.
  bool is_stuck = false;

  // The latest shortest path to it: its length, its last arc's cost, and the node before.
  double distance = kInfinity, cost = 0;
  Index previous = -1;
  bool is_settled = false;
};

class Flow {
 public:
  Flow(const Problem& problem, const Sizes& sizes, std::vector<Index> exemplars,
       Span<double> prices)
      : problem_(problem),
        first_copy_(sizes.first_copy),
        exemplars_(std::move(exemplars)),
        own_(positions_of(exemplars_, problem.size())),
        outside_(static_cast<Index>(exemplars_.size())),
        hub_(outside_ + 1),
        nodes_(hub_ + 1),
        options_(problem.size()),
        labels_(problem.size(), -1),
        queued_(problem.size()),
        memory_(problem.runtime(), "its assignment under sizes", "Raise max_memory.") {
    memory_.add(problem.size() * (100.0 + 48 * kFirstOptions));
    for (Index i = 0; i < problem.size(); ++i) {
      if (!sizes.is_site[i]) members_.push_back(i);
    }
    const auto everyone = static_cast<Index>(members_.size());
    for (Index c = 0; c < outside_; ++c) {
      nodes_[c].least = sizes.least;
      nodes_[c].most = std::min(sizes.most, everyone + 1);
      nodes_[c].price = prices[c];
    }
    nodes_[outside_].most = everyone + 1;
    for (Index i : members_) {
      options_[i].reserve(kFirstOptions + 1);
      if (problem.outside_offer(i) > -kInfinity)
        options_[i].push_back({outside_, problem.outside_offer(i)});
    }
  }

  SizedClusters solve(Indices earlier) {
    // Near options keep the clusters connected, where high prices would send all points one way.
    learn(members_, kFirstOptions, kFirstOptions, false);
    if (!earlier.empty()) inherit(earlier);
    do {
      start();
      for (Index source = 0; source <= hub_; ++source) {
        while (nodes_[source].excess > 0 && !nodes_[source].is_stuck) drain(source);
      }
      rebase_prices();
    } while (outside_ > kFirstOptions && learn_more());
    return result();
  }

 private:
  double priced(Option option) const { return option.value - nodes_[option.node].price; }

  Option option_at(Index point, Index node) const {
    if (own_[point] == node) return {node, problem_.preferences()[point]};
    return *std::find_if(options_[point].begin(), options_[point].end(),
                         [&](Option option) { return option.node == node; });
  }

  /// What another option has to beat.
  double bar(Index point) const {
    const Option own = option_at(point, labels_[point]);
    return priced(own) + kRounding * (std::abs(own.value) + std::abs(nodes_[own.node].price));
  }

  /// Puts a point with an exemplar from its `earlier` cluster, if that is not among its nearest.
  void inherit(Indices earlier) {
    std::vector<Index> new_labels(problem_.size(), -1);
    for (Index c = outside_; c-- > 0;) {
      if (earlier[exemplars_[c]] >= 0) new_labels[earlier[exemplars_[c]]] = c;
    }
    std::vector<std::vector<Index>> far_members(outside_);
    for (Index i : members_) {
      if (own_[i] >= 0 || earlier[i] < 0 || new_labels[earlier[i]] < 0) continue;
      const Index c = new_labels[earlier[i]];
      if (!knows(i, c)) far_members[c].push_back(i);
    }
    std::vector<double> values;
    for (Index c = 0; c < outside_; ++c) {
      if (far_members[c].empty()) continue;
      values.resize(far_members[c].size());
      problem_.similarity().block(far_members[c], {&exemplars_[c], 1}, values.data());
      for (std::size_t j = 0; j < values.size(); ++j) {
        const Index i = far_members[c][j];
        if (values[j] > -kInfinity)
          options_[i].push_back({labels_[i] = c, problem_.weights()[i] * values[j]});
      }
    }
  }

  bool knows(Index point, Index node) const {
    return std::any_of(options_[point].begin(), options_[point].end(),
                       [&](Option option) { return option.node == node; });
  }

  /// The clusters that are not stuck. Those whose exemplars are copies of each other are listed
  /// together, by rising price, under the first. With few clusters, every point knows them all.
  std::vector<std::vector<Index>> groups_of_copies() const {
    std::vector<std::vector<Index>> groups(outside_);
    std::vector<Index> group_of(problem_.size(), -1);
    for (Index c = 0; c < outside_; ++c) {
      if (nodes_[c].is_stuck) continue;
      Index& group = group_of[outside_ > kFirstOptions ? first_copy_[exemplars_[c]] : c];
      if (group < 0) group = c;
      groups[group].push_back(c);
    }
    for (Index c = 0; c < outside_; ++c) {
      std::vector<Index>& group = groups[c];
      std::stable_sort(group.begin(), group.end(),
                       [&](Index a, Index b) { return nodes_[a].price < nodes_[b].price; });
      if (!group.empty()) group.swap(groups[group[0]]);
    }
    return groups;
  }

  /// Tells each point of `most` exemplars among its `reach` nearest, or among the best that are
  /// better at the current prices than what it has. Returns whether any was new.
  bool learn(Indices points, std::size_t most, Index reach, bool only_better) {
    const std::vector<std::vector<Index>> groups = groups_of_copies();
    std::vector<Index> columns;
    std::vector<double> offsets(problem_.size());
    for (Index c = 0; c < outside_; ++c) {
      if (!groups[c].empty()) columns.push_back(exemplars_[c]);
      if (only_better) offsets[exemplars_[c]] = -nodes_[c].price;
    }
    if (points.empty() || columns.empty()) return false;
    Runtime& runtime = problem_.runtime();
    const std::unique_ptr<Search> search = make_search(problem_.similarity(), columns, runtime);
    if (only_better) search->set_offsets(offsets.data());
    std::vector<Query> queries;
    queries.reserve(points.size());
    for (Index i : points)
      queries.push_back(
          {i, problem_.weights()[i], only_better ? bar(i) : -kInfinity, kInfinity, reach});
    std::atomic<std::int64_t> added{0};
    const auto keep = [&](std::size_t position, std::vector<Hit>& hits) {
      const Index i = points[position];
      const std::size_t known = options_[i].size(),
                        found = std::min<std::size_t>(reach, hits.size());
      std::partial_sort(hits.begin(), hits.begin() + found, hits.end(), [&](Hit a, Hit b) {
        return std::pair(a.similarity + offsets[a.column], b.column) >
               std::pair(b.similarity + offsets[b.column], a.column);
      });
      // Points that are alike draw different options, or they would all crowd into the same few.
      std::uint64_t key = scramble(i) + known;
      const auto draw = [&](std::size_t bound) { return (key = scramble(key)) % bound; };
      for (std::size_t j = 0; j < std::min(most, found); ++j) {
        if (j > 0 && found > most) std::swap(hits[j], hits[j + draw(found - j)]);
        const std::vector<Index>& group = groups[own_[hits[j].column]];
        for (std::size_t turn = 0; turn < std::min(group.size(), kFurtherOptions); ++turn) {
          const bool is_cheapest = group.size() == 1 || (only_better && turn == 0);
          const Index node = group[is_cheapest ? 0 : draw(group.size())];
          if (!knows(i, node)) options_[i].push_back({node, hits[j].similarity});
        }
      }
      if (options_[i].size() > known && most == kFurtherOptions)
        added += options_[i].size() - known;
    };
    search->within_parallel(queries, keep, runtime);
    memory_.add(64.0 * static_cast<double>(added));
    return added > 0;
  }

  /// Looks for ways out of the stuck nodes, or if there are none of those, for better options.
  bool learn_more() {
    std::vector<Index> points;
    const bool is_stuck =
        std::any_of(nodes_.begin(), nodes_.end(), [](const Node& node) { return node.is_stuck; });
    for (Index i : members_) {
      if (labels_[i] >= 0 && own_[i] < 0 && nodes_[labels_[i]].is_stuck == is_stuck)
        points.push_back(i);
    }
    reach_ = std::min(3 * reach_, outside_);
    return learn(points, kFurtherOptions, reach_, !is_stuck);
  }

  /// Gives each point its best option, and each node the target that its price implies.
  void start() {
    for (Node& node : nodes_) node.excess = 0, node.is_stuck = false;
    for (Index i : members_) {
      Index best = own_[i] >= 0 ? own_[i] : labels_[i];
      if (own_[i] < 0) {
        double highest = best < 0 ? -kInfinity : bar(i);
        for (Option option : options_[i]) {
          if (priced(option) > highest) highest = priced(option), best = option.node;
        }
      }
      if (best < 0) continue;
      place(i, best);
      ++nodes_[best].excess;
    }
    for (Index c = 0; c < hub_; ++c) {
      Node& node = nodes_[c];
      node.target = node.price > 0   ? node.most
                    : node.price < 0 ? node.least
                                     : std::clamp(node.excess, node.least, node.most);
      node.excess -= node.target;
      nodes_[hub_].excess -= node.excess;
    }
  }

  void place(Index point, Index node) {
    if (const Index from = std::exchange(labels_[point], node); from != node) leave(point, from);
    work_ += static_cast<double>(options_[point].size());
    const std::size_t first = std::exchange(queued_[point], options_[point].size());
    if (own_[point] >= 0 || first == queued_[point]) return;
    const double value = option_at(point, node).value;
    for (Option option : Span<Option>(options_[point]).slice(first, queued_[point])) {
      if (option.node == node) continue;
      Arc& arc = arc_between(node, option.node);
      arc.movers.push(value - option.value, point);
      arc.cost = arc.movers.top().first;
    }
  }

  void leave(Index point, Index from) {
    for (Option option : Span<Option>(options_[point]).slice(0, std::exchange(queued_[point], 0))) {
      if (option.node == from) continue;
      Arc& arc = arc_between(from, option.node);
      while (!arc.movers.empty() && labels_[arc.movers.top().second] != from) arc.movers.pop();
      arc.cost = arc.movers.empty() ? kInfinity : arc.movers.top().first;
    }
  }

  /// Adds it if it is missing.
  Arc& arc_between(Index from, Index to) {
    std::vector<Arc>& arcs = nodes_[from].arcs;
    const auto arc = std::partition_point(arcs.begin(), arcs.end(),
                                          [&](const Arc& each) { return each.to < to; });
    return arc != arcs.end() && arc->to == to ? *arc : *arcs.insert(arc, {to, kInfinity, {}});
  }

  /// Dijkstra's search, until it has found room for the source's excess. Prices then rise so that
  /// the paths cost nothing, and members move along them.
  void drain(Index source) {
    problem_.runtime().checkpoint();
    reached_.assign(1, source);
    settled_.clear();
    frontier_.clear();
    frontier_.push(nodes_[source].distance = 0, source);
    std::int64_t room = 0;
    while (!frontier_.empty()) {
      const Index at = std::max(frontier_.top().second, ~frontier_.top().second);
      frontier_.pop();
      if (std::exchange(nodes_[at].is_settled, true)) continue;
      settled_.push_back(at);
      room += std::max(-nodes_[at].excess, 0);
      if (room >= nodes_[source].excess) break;
      relax_from(at);
    }
    while (room > 0 && nodes_[settled_.back()].excess >= 0) settled_.pop_back();
    const double farthest = nodes_[settled_.back()].distance;
    for (Index at : settled_) {
      Node& node = nodes_[at];
      node.is_stuck = room == 0;
      if (room > 0) node.price += farthest - node.distance;
      while (node.excess < 0 && nodes_[source].excess > 0 && is_open(source, at)) move(source, at);
    }
    for (Index at : reached_) nodes_[at].distance = kInfinity, nodes_[at].is_settled = false;
  }

  void relax_from(Index from) {
    Node& node = nodes_[from];
    const auto relax = [&](Index to, double cost) {
      Node& next = nodes_[to];
      const double distance = node.distance + std::max(cost - node.price + next.price, 0.0);
      if (distance >= next.distance || next.is_stuck) return;
      if (next.distance == kInfinity) reached_.push_back(to);
      next.cost = cost, next.previous = from;
      // Among equally near nodes, those with room come first.
      frontier_.push(next.distance = distance, next.excess < 0 ? ~to : to);
    };
    for (const Arc& arc : node.arcs) relax(arc.to, arc.cost);
    work_ += kWorkOfArc * static_cast<double>(node.arcs.size());
    if (node.target < node.most) relax(hub_, 0);
    for (Index c = 0; from == hub_ && c < hub_; ++c) {
      if (nodes_[c].target > nodes_[c].least) relax(c, 0);
    }
  }

  /// Whether the shortest path to `end` still costs what it did.
  bool is_open(Index source, Index end) {
    for (Index to = end; to != source; to = nodes_[to].previous) {
      const Node& node = nodes_[to];
      Node& before = nodes_[node.previous];
      const bool is_closed = to == hub_ ? before.target == before.most
                             : node.previous == hub_
                                 ? node.target == node.least
                                 : arc_between(node.previous, to).cost > node.cost;
      if (is_closed) return false;
    }
    return true;
  }

  void move(Index source, Index end) {
    for (Index to = end; to != source; to = nodes_[to].previous) {
      Node &node = nodes_[to], &before = nodes_[node.previous];
      if (to == hub_) {
        ++before.target;
      } else if (node.previous == hub_) {
        --node.target;
      } else {
        place(arc_between(node.previous, to).movers.top().second, to);
      }
    }
    --nodes_[source].excess;
    ++nodes_[end].excess;
  }

  /// Makes the hub's price 0, and with it exactly that of each node between its limits.
  void rebase_prices() {
    const double base = nodes_[hub_].price;
    for (Node& node : nodes_) {
      node.price = std::clamp(node.price - base, node.target > node.least ? 0 : -kInfinity,
                              node.target < node.most ? 0 : kInfinity);
    }
    nodes_[outside_].price = 0;
  }

  SizedClusters result() {
    SizedClusters found;
    found.work = work_;
    found.counts.resize(outside_);
    found.labels = own_;
    found.values.resize(problem_.size());
    found.second_labels.resize(problem_.size(), -1);
    found.second_values.resize(problem_.size(), -kInfinity);
    for (Index k : exemplars_) found.values[k] = problem_.preferences()[k];
    for (Index i : members_) {
      const Index node = labels_[i];
      found.breaches += node < 0;
      if (node >= 0) found.values[i] = option_at(i, node).value;
      if (node >= 0 && node < outside_) ++found.counts[found.labels[i] = node];
      for (Option option : options_[i]) {
        if (option.node == node || priced(option) <= found.second_values[i]) continue;
        found.second_labels[i] = option.node < outside_ ? option.node : -1;
        found.second_values[i] = priced(option);
      }
    }
    for (Index c = 0; c < outside_; ++c) {
      const Index count = found.counts[c];
      found.breaches += std::abs(count - std::clamp(count, nodes_[c].least, nodes_[c].most));
      found.prices.push_back(nodes_[c].price);
    }
    found.net_similarity = std::accumulate(found.values.begin(), found.values.end(), 0.0);
    found.exemplars = std::move(exemplars_);
    return found;
  }

  const Problem& problem_;
  Indices first_copy_;
  std::vector<Index> exemplars_;
  /// For each point, the node that it is the exemplar of, or -1.
  std::vector<Index> own_;
  Index outside_, hub_;
  std::vector<Node> nodes_;
  /// The points that are not sites.
  std::vector<Index> members_;
  std::vector<std::vector<Option>> options_;
  std::vector<Index> labels_;
  /// For each point, how many of its options are among the arcs of its node.
  std::vector<std::size_t> queued_;
  /// Among how many exemplars a point draws further options. It grows with each round.
  Index reach_ = 1;
  double work_ = 0;
  Queue frontier_;
  std::vector<Index> reached_, settled_;
  Reservation memory_;
};

}  // namespace

SizedClusters assign_within_sizes(const Problem& problem, const Sizes& sizes,
                                  std::vector<Index> exemplars, Span<double> prices,
                                  Indices earlier) {
  return Flow(problem, sizes, std::move(exemplars), prices).solve(earlier);
}

}  // namespace affinityprop
