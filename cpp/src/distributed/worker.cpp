// The workers' end of every request. Arguments are read in the order that the driver wrote them.

#include "distributed/message.hpp"
#include "similarity/matrix.hpp"

namespace affinityprop {

class Worker::State {
 public:
  State(SimilarityPtr source, std::shared_ptr<Runtime> runtime)
      : source_(std::move(source)), runtime_(std::move(runtime)) {
    require(source_ && runtime_, "source and runtime must not be null");
  }

  std::shared_ptr<const Message> answer(Reader shared, Reader own) {
    if (reply_.use_count() != 1) reply_ = std::make_shared<Message>();
    *reply_ = dispatch(shared, own);
    return reply_;
  }

 private:
  Message dispatch(Reader& shared, Reader& own) {
    const auto request = shared.value<Request>();
    switch (request) {
      case Request::start:
        return start(shared, own);
      case Request::pass:
        return pass(shared, own);
      case Request::survey:
        return survey();
      case Request::digests:
        return digests(shared);
      case Request::tallies:
        return tallies(shared, own);
      case Request::strips:
        return strips(shared, own);
      case Request::levels:
        return levels(shared, own);
      case Request::within:
        return within(shared, own);
      case Request::column_sums:
        return column_sums(shared, own);
    }
    Reader::expect(false);
    return {};
  }

  Message start(Reader& shared, Reader& own) {
    rows_.reset();
    auto points = shared.array<Index>();
    if (!selected_ || points != points_) {
      selected_ = source_->select(points);
      points_ = std::move(points);
    }
    // Braces, so that the arguments are read from left to right.
    Problem problem{selected_, shared.array<double>(), shared.array<double>(),
                    shared.array<Index>(), runtime_};
    problem = problem.with_outside_offers(shared.array<double>());
    first_ = own.value<Index>();
    last_ = own.value<Index>();
    const auto [first_block, last_block] = blocks_of(first_, last_, problem.size());
    require_held(Indices(points_).slice(first_, last_ - first_));
    if (!lists_ || !lists_->serves(problem)) {
      lists_.reset();
      lists_ = std::make_shared<Neighbors>(problem);
    }
    column_total_.resize(problem.size());
    own_offer_.resize(problem.size());
    output_.emplace(problem.size());
    rows_ = pruned_rows(problem, lists_, first_block, last_block, shared.value<std::uint8_t>());
    return {};
  }

  Message pass(Reader& shared, Reader& own) {
    Reader::expect(rows_ != nullptr);
    RowInput input = {column_total_.data(), own_offer_.data(), shared.value<double>(),
                      shared.value<double>(), shared.value<double>()};
    const std::size_t count = last_ - first_;
    shared.array(column_total_.data(), column_total_.size());
    const auto has_stopped = shared.array<std::uint8_t>();
    Reader::expect(has_stopped.empty() ||
                   has_stopped.size() * BlockSupport::kPage >= own_offer_.size());
    input.has_stopped = has_stopped;
    own.array(&own_offer_[first_], count);
    rows_->run(input, *output_);

    // Dask's workers give freed memory back at once, so a new buffer would be mapped page by page.
    Message reply = std::move(*reply_);
    reply.clear();
    write_all(reply, Span<double>(output_->rival).slice(first_, count),
              Indices(output_->choice).slice(first_, count));
    const auto [first_block, last_block] = blocks_of(first_, last_, selected_->size());
    for (Index b = first_block; b < last_block; ++b) {
      write_all(reply, output_->support[b].pages, output_->support[b].values);
    }
    return reply;
  }

  // The rest serves a matrix that the driver does not have, in the matrix's own numbering.

  Message survey() const {
    const auto [first, last] = slab().held_rows();
    return message_of(slab().surveys().slice(first, last - first));
  }

  Message digests(Reader& shared) const {
    const Digests found = slab().digests(read_points(shared), *runtime_);
    return message_of(found.rows, found.columns);
  }

  Message tallies(Reader& shared, Reader& own) const {
    std::vector<double> weights(source_->size());
    shared.array(weights.data(), weights.size());
    const double low = shared.value<double>(), high = shared.value<double>();
    Message reply;
    for (const Tally& row : slab().row_tallies(read_rows(own), weights, low, high, *runtime_)) {
      write_all(reply, row.total, row.above, row.at_high, row.at_low, row.inside);
    }
    return reply;
  }

  Message strips(Reader& shared, Reader& own) const {
    const std::vector<Index> columns = read_points(shared);
    std::vector<double> values;
    Message reply;
    for (const Strip& strip : own.array<Strip>()) {
      require_held({&strip.row, 1});
      Reader::expect(static_cast<std::size_t>(strip.first) <= columns.size());
      const Indices part = Indices(columns).slice(strip.first, strip.count);
      values.resize(part.size());
      source_->block({&strip.row, 1}, part, values.data());
      write(reply, values);
    }
    return reply;
  }

  Message levels(Reader& shared, Reader& own) const {
    const std::unique_ptr<Search> search = make_search(*source_, read_points(shared), *runtime_);
    const int rank = shared.value<int>(), stride = shared.value<int>();
    Reader::expect(rank > 0 && stride > 0);
    const std::vector<Index> rows = read_rows(own);
    std::vector<double> found(rows.size());
    search->levels(rows, rank, stride, found.data());
    return message_of(found);
  }

  Message within(Reader& shared, Reader& own) const {
    const std::vector<Index> columns = read_points(shared);
    const std::unique_ptr<Search> search = make_search(*source_, columns, *runtime_);
    const auto column_offsets = shared.array<double>();
    std::vector<double> offsets(source_->size());
    if (!column_offsets.empty()) {
      Reader::expect(column_offsets.size() == columns.size());
      for (std::size_t j = 0; j < columns.size(); ++j) offsets[columns[j]] = column_offsets[j];
      search->set_offsets(offsets.data());
    }
    const auto queries = own.array<Query>();
    for (const Query& query : queries) require_held({&query.row, 1});
    Message reply;
    search->within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
      write_all(reply, std::uint64_t{position}, hits);
    });
    return reply;
  }

  /// This worker's terms of the sums.
  Message column_sums(Reader& shared, Reader& own) const {
    const std::vector<Index> members = read_points(shared);
    std::vector<double> weights(members.size()), values(members.size()), sums(members.size());
    shared.array(weights.data(), weights.size());
    for (Index j : own.array<Index>()) {
      runtime_->checkpoint();
      Reader::expect(static_cast<std::size_t>(j) < members.size());
      require_held({&members[j], 1});
      source_->block({&members[j], 1}, members, values.data());
      values[j] = 0;
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += weights[j] * values[k];
    }
    return message_of(sums);
  }

  const StoredMatrix& slab() const {
    const auto* matrix = dynamic_cast<const StoredMatrix*>(source_.get());
    require(matrix != nullptr, "this worker holds no rows of a matrix");
    return *matrix;
  }

  void require_held(Indices rows) const {
    if (!dynamic_cast<const StoredMatrix*>(source_.get())) return;
    const auto [first, last] = slab().held_rows();
    for (Index i : rows) require(first <= i && i < last, "a row is not in this worker's slab");
  }

  std::vector<Index> read_points(Reader& reader) const {
    auto points = reader.array<Index>();
    require_points(points, source_->size(), "a point's index is out of range");
    return points;
  }

  std::vector<Index> read_rows(Reader& reader) const {
    auto rows = read_points(reader);
    require_held(rows);
    return rows;
  }

  SimilarityPtr source_, selected_;
  std::shared_ptr<Runtime> runtime_;
  std::vector<Index> points_;
  std::shared_ptr<Neighbors> lists_;
  std::unique_ptr<RowPass> rows_;
  Index first_ = 0, last_ = 0;
  std::vector<double> column_total_, own_offer_;
  std::optional<RowOutput> output_;
  std::shared_ptr<Message> reply_;
};

Worker::Worker(SimilarityPtr source, std::shared_ptr<Runtime> runtime)
    : state_(std::make_unique<State>(std::move(source), std::move(runtime))) {}

Worker::~Worker() = default;

std::shared_ptr<const Message> Worker::answer(MessageView shared, MessageView own) {
  return state_->answer(Reader(shared), Reader(own));
}

}  // namespace affinityprop
