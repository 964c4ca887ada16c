// A matrix whose rows lie with the workers. Each question goes to those that hold its rows.

#include <mutex>
#include <utility>

#include "distributed/message.hpp"
#include "similarity/matrix.hpp"

namespace affinityprop {
namespace {

/// The dense engine would ask for every row in every iteration. Up to this many are fetched once.
constexpr Index kFewPoints = 512;

/// Sends each worker the items whose `rows` it holds, and calls `read(their positions, reply)`.
template <class Item, class Read>
void ask_holders(const Team& team, Message shared, Indices rows, const std::vector<Item>& items,
                 Read&& read) {
  const std::vector<Index> bounds = team.bounds();
  std::vector<std::vector<Index>> positions(bounds.size() - 1);
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const auto next = std::upper_bound(bounds.begin(), bounds.end(), rows[j]) - bounds.begin();
    positions.at(next - 1).push_back(static_cast<Index>(j));
  }
  std::vector<Message> own;
  for (const auto& held : positions) {
    own.push_back(held.empty() ? Message() : message_of(take(items, held)));
  }
  team.exchange(std::move(shared), std::move(own),
                [&](std::size_t w, MessageView reply) { read(positions[w], Reader(reply)); });
}

void ask_everyone(const Team& team, Message shared, const Team::ReplySink& read) {
  team.exchange(std::move(shared), std::vector(team.bounds().size() - 1, Message(1)), read);
}

struct Remote {
  explicit Remote(Team workers) : team(std::move(workers)) {
    const std::vector<Index> bounds = team.bounds();
    require(bounds.size() > 1 && bounds[0] == 0 && std::is_sorted(bounds.begin(), bounds.end()),
            "a team's bounds must rise from 0");
    surveys.resize(checked_size(bounds.back()));
    ask_everyone(team, message_of(Request::survey), [&](std::size_t w, MessageView message) {
      Reader reply(message);
      reply.array(surveys.data() + bounds[w], bounds[w + 1] - bounds[w]);
    });
  }

  Team team;
  std::vector<RowSurvey> surveys;
};

class RemoteSearch final : public Search {
 public:
  RemoteSearch(const Remote& remote, const std::vector<Index>& places, Indices columns)
      : team_(remote.team),
        places_(places),
        columns_(columns.begin(), columns.end()),
        column_places_(take(places, columns)),
        point_at_(positions_of(places, static_cast<Index>(remote.surveys.size()))) {}

  void set_offsets(const double* offsets) override {
    offsets_.clear();
    for (Index k : columns_) offsets_.push_back(offsets[k]);
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Query> placed(queries.begin(), queries.end());
    std::vector<Index> rows;
    for (Query& query : placed) rows.push_back(query.row = places_[query.row]);
    std::vector<Hit> hits;
    ask_holders(team_, message_of(Request::within, column_places_, offsets_), rows, placed,
                [&](const std::vector<Index>& positions, Reader reply) {
                  for (std::size_t j = 0; j < positions.size(); ++j) {
                    const Index position = positions.at(reply.value<std::uint64_t>());
                    reply.array(hits);
                    for (Hit& hit : hits) hit.column = point_at_.at(hit.column);
                    sink(position, hits);
                  }
                });
  }

  void levels(Indices points, int rank, int stride, double* out) const override {
    const std::vector<Index> rows = take(places_, points);
    ask_holders(team_, message_of(Request::levels, column_places_, rank, stride), rows, rows,
                [&](Indices positions, Reader reply) {
                  std::vector<double> found(positions.size());
                  reply.array(found.data(), found.size());
                  for (std::size_t j = 0; j < found.size(); ++j) out[positions[j]] = found[j];
                });
  }

 private:
  const Team& team_;
  const std::vector<Index>& places_;
  std::vector<Index> columns_, column_places_, point_at_;
  std::vector<double> offsets_;
};

class RemoteMatrix final : public MatrixSelection {
 public:
  RemoteMatrix(std::shared_ptr<const Remote> remote, std::vector<Index> places)
      : MatrixSelection(std::move(places)), remote_(std::move(remote)) {}

  void block(Indices rows, Indices columns, double* out) const override {
    std::vector<Strip> strips;
    for (Index i : rows) strips.push_back({places_[i], 0, static_cast<Index>(columns.size())});
    fetch(strips, columns, out);
  }

  void diagonal_blocks(Indices rows, Indices columns, std::size_t side,
                       double* out) const override {
    std::vector<Strip> strips;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const std::size_t first = j / side * side, count = columns.slice(first, side).size();
      strips.push_back({places_[rows[j]], static_cast<Index>(first), static_cast<Index>(count)});
    }
    fetch(strips, columns, out);
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<RemoteMatrix>(remote_, take(places_, points));
  }

  std::unique_ptr<Search> search(Indices columns, Runtime&) const override {
    return std::make_unique<RemoteSearch>(*remote_, places_, columns);
  }

  void column_sums(Indices members, Span<double> weights, Span<double>, double* out,
                   Runtime&) const override {
    const std::vector<Index> rows = take(places_, members);
    std::vector<double> member_weights, terms(members.size());
    for (Index i : members) member_weights.push_back(weights[i]);
    std::fill_n(out, members.size(), 0.0);
    ask_holders(remote_->team, message_of(Request::column_sums, rows, member_weights), rows,
                index_range(0, rows.size()), [&](Indices, Reader reply) {
                  reply.array(terms.data(), terms.size());
                  for (std::size_t k = 0; k < terms.size(); ++k) out[k] += terms[k];
                });
  }

  StoredRow stored_row(Index i) const override {
    if (size() > kFewPoints) return {};
    const std::lock_guard<std::mutex> lock(copy_mutex_);
    if (copy_.empty()) {
      const std::vector<Index> points = index_range(0, size());
      std::vector<double> values(points.size() * points.size());
      block(points, points, values.data());
      copy_ = std::move(values);
    }
    return {&copy_[i * places_.size()], nullptr};
  }

  Span<RowSurvey> surveys() const override { return remote_->surveys; }

  Digests digests(Indices suspects, Runtime&) const override {
    Digests whole(static_cast<Index>(suspects.size()));
    std::vector<std::uint64_t> terms(suspects.size());
    ask_everyone(remote_->team, message_of(Request::digests, suspects),
                 [&](std::size_t, MessageView message) {
                   Reader reply(message);
                   for (auto* sums : {&whole.rows, &whole.columns}) {
                     reply.array(terms.data(), terms.size());
                     for (std::size_t j = 0; j < terms.size(); ++j) (*sums)[j] += terms[j];
                   }
                 });
    return whole;
  }

  std::vector<Tally> row_tallies(Indices rows, Span<double> weights, double low, double high,
                                 Runtime&) const override {
    std::vector<Tally> tallies(rows.size(), Tally{low, high});
    ask_holders(remote_->team, message_of(Request::tallies, weights, low, high), rows,
                std::vector<Index>(rows.begin(), rows.end()), [&](Indices positions, Reader reply) {
                  for (Index j : positions) {
                    Tally& row = tallies[j];
                    for (double* sum : {&row.total, &row.above, &row.at_high, &row.at_low}) {
                      *sum = reply.value<double>();
                    }
                    reply.array(row.inside);
                  }
                });
    return tallies;
  }

 private:
  /// Lays the strips end to end.
  void fetch(const std::vector<Strip>& strips, Indices columns, double* out) const {
    std::vector<Index> rows;
    std::vector<double*> starts;
    for (const Strip& strip : strips) {
      rows.push_back(strip.row);
      starts.push_back(std::exchange(out, out + strip.count));
    }
    ask_holders(remote_->team, message_of(Request::strips, take(places_, columns)), rows, strips,
                [&](Indices positions, Reader reply) {
                  for (Index j : positions) reply.array(starts[j], strips[j].count);
                });
  }

  std::shared_ptr<const Remote> remote_;
  mutable std::mutex copy_mutex_;
  mutable std::vector<double> copy_;
};

}  // namespace

SimilarityPtr from_team(Team team) {
  require(team.bounds && team.exchange, "a team needs its bounds and its exchange");
  const auto remote = std::make_shared<const Remote>(std::move(team));
  return std::make_shared<RemoteMatrix>(remote, index_range(0, remote->surveys.size()));
}

}  // namespace affinityprop
