#include "affinityprop/neighbors.hpp"

#include "base/common.hpp"
#include "search/sort.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kBatch = 256;
constexpr int kSampleRank = 12;
constexpr double kBytesPerEntry = sizeof(Index) + sizeof(double);

}  // namespace

Neighbors::Neighbors(Problem problem, int first_length)
    : problem_(std::move(problem)),
      first_length_(first_length),
      lists_(problem_.size()),
      memory_(problem_.runtime(), "its neighbour lists", kListAdvice) {
  require(first_length >= 0, "first_length must not be negative");
  if (first_length == 0) {
    first_length_ =
        problem_.similarity().traits().indexed ? 8 : std::clamp(problem_.size() / 32, 24, 96);
  }
}

const Search& Neighbors::search() {
  const std::lock_guard<std::mutex> lock(search_mutex_);
  if (!search_)
    search_ = make_search(problem_.similarity(), problem_.candidates(), problem_.runtime());
  return *search_;
}

bool Neighbors::serves(const Problem& problem) const {
  return &problem.similarity() == &problem_.similarity() &&
         &problem.runtime() == &problem_.runtime() && problem.weights() == problem_.weights() &&
         problem.candidates() == problem_.candidates();
}

void Neighbors::unlisted(const Search& search, Span<Query> queries, const HitSink& sink) const {
  if (problem_.similarity().traits().repeatable) return search.within(queries, sink);
  // A second evaluation may round a pair to the other side of the threshold.
  std::vector<bool> is_listed(problem_.size());
  search.within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
    if (hits.empty()) return sink(position, hits);
    const List& list = lists_[queries[position].row];
    std::size_t kept = 0;
    for (Index k : list.columns) is_listed[k] = true;
    for (const Hit& hit : hits) {
      if (is_listed[hit.column]) continue;
      hits[kept++] = {hit.column, std::min(hit.similarity, list.threshold)};
    }
    for (Index k : list.columns) is_listed[k] = false;
    hits.resize(kept);
    sink(position, hits);
  });
}

void Neighbors::grow(Span<Request> requests) {
  for (std::size_t first = 0; first < requests.size(); first += kBatch) {
    const std::vector<Query> queries = queries_for(requests.slice(first, kBatch));
    unlisted(search(), queries, [&](std::size_t position, std::vector<Hit>& hits) {
      append(queries[position], hits);
    });
  }
}

void Neighbors::start_all() {
  std::vector<Request> requests;
  for (Index i = 0; i < problem_.size(); ++i) {
    if (lists_[i].threshold == kInfinity) requests.push_back({i, kInfinity});
  }
  if (requests.empty()) return;
  const Search& candidates = search();
  std::vector<Query> queries(requests.size());
  problem_.runtime().parallel_ranges(
      requests.size(), kBatch, [&](std::size_t first, std::size_t last) {
        const std::vector<Query> part = queries_for({&requests[first], last - first});
        std::copy(part.begin(), part.end(), &queries[first]);
      });
  candidates.within_parallel(
      queries,
      [&](std::size_t position, std::vector<Hit>& hits) { append(queries[position], hits); },
      problem_.runtime());
}

std::vector<Query> Neighbors::queries_for(Span<Request> requests) {
  // An index makes growth cheap, so a list gets a margin on its floor. A scan costs a whole row, so
  // a list doubles. It stops short of a tie at that length, which might hold most of the row.
  const bool indexed = problem_.similarity().traits().indexed;
  std::vector<Query> queries;
  std::vector<Index> unsized, unsized_rows;
  std::size_t listed = 0;
  for (const Request& request : requests) {
    const List& list = lists_[request.row];
    if (list.threshold == -kInfinity) continue;
    const double floor = std::min(request.floor, list.threshold);
    if (!indexed || list.threshold == kInfinity) {
      unsized.push_back(static_cast<Index>(queries.size()));
      unsized_rows.push_back(request.row);
      listed += list.columns.size();
    }
    queries.push_back({request.row, problem_.weights()[request.row], floor, list.threshold});
  }
  if (!unsized.empty()) {
    const int length = std::max(first_length_, static_cast<int>(2 * listed / unsized.size()));
    const int rank = indexed ? length + 1 : std::min(length + 1, kSampleRank);
    std::vector<double> levels(unsized.size());
    search().levels(unsized_rows, rank, (length + 1) / rank, levels.data());
    for (std::size_t j = 0; j < unsized.size(); ++j) {
      Query& query = queries[unsized[j]];
      query.floor = std::min(query.floor, query.weight * levels[j]);
    }
  }
  // Nor does it take in a tie at its threshold that reaches the middle of the row.
  const auto faces_large_tie = [&](const Query& query) {
    const int stride = static_cast<int>(problem_.candidates().size() / (2 * kSampleRank));
    if (stride < 32 || !problem_.similarity().traits().repeatable) return false;
    double middle;
    search().levels({&query.row, 1}, kSampleRank, stride, &middle);
    return query.weight * middle == query.floor && lists_[query.row].columns.size() < 4u * stride;
  };
  for (Query& query : queries) {
    const List& list = lists_[query.row];
    if (list.columns.empty() || (!indexed && query.floor < list.threshold)) continue;
    if (!indexed && faces_large_tie(query)) continue;
    query.floor -= (indexed ? 0.25 : 0.03) * (list.similarities[0] - query.floor);
  }
  return queries;
}

void Neighbors::append(const Query& query, std::vector<Hit>& hits) {
  List& list = lists_[query.row];
  memory_.add(kBytesPerEntry * static_cast<double>(hits.size()));
  sort_falling(hits);
  const std::size_t old_length = list.columns.size();
  resize_exactly(list.columns, old_length + hits.size());
  resize_exactly(list.similarities, old_length + hits.size());
  for (std::size_t j = 0; j < hits.size(); ++j) {
    list.columns[old_length + j] = hits[j].column;
    list.similarities[old_length + j] = hits[j].similarity;
  }
  list.threshold = query.floor;
}

}  // namespace affinityprop
