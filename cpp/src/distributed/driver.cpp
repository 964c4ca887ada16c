// The driver's end of a row pass that spans workers.

#include "distributed/message.hpp"

namespace affinityprop {
namespace {

class TeamRows final : public RowPass {
 public:
  TeamRows(const Problem& problem, Indices points, Indices split, const Team& team)
      : n_(problem.size()), split_(split), team_(team) {
    std::vector<Message> own;
    for (std::size_t w = 0; w + 1 < split.size(); ++w) {
      own.push_back(message_of(split[w], split[w + 1]));
    }
    team.exchange(message_of(Request::start, points, problem.preferences(), problem.weights(),
                             problem.tie_ranks(), problem.outside_offers(),
                             std::uint8_t{has_large_clusters(problem)}),
                  std::move(own), [](std::size_t, MessageView) {});
  }

  void run(const RowInput& input, RowOutput& output) override {
    std::vector<Message> own;
    for (std::size_t w = 0; w + 1 < split_.size(); ++w) {
      own.push_back(message_of(Span<double>(input.own_offer + split_[w], rows_of(w))));
    }
    team_.exchange(
        message_of(Request::pass, input.last_damping, input.damping, input.sole_option_lead,
                   Span<double>(input.column_total, n_), input.has_stopped),
        std::move(own), [&](std::size_t w, MessageView reply) { read(w, Reader(reply), output); });
  }

 private:
  std::size_t rows_of(std::size_t w) const { return split_[w + 1] - split_[w]; }

  void read(std::size_t w, Reader reply, RowOutput& output) const {
    reply.array(&output.rival[split_[w]], rows_of(w));
    reply.array(&output.choice[split_[w]], rows_of(w));
    const auto [first, last] = blocks_of(split_[w], split_[w + 1], n_);
    for (Index b = first; b < last; ++b) {
      reply.array(output.support[b].pages);
      reply.array(output.support[b].values);
    }
  }

  Index n_;
  Indices split_;
  const Team& team_;
};

}  // namespace

std::vector<Index> split_rows(Index n, int workers) {
  require(n > 0 && workers > 0, "n and workers must be positive");
  const std::int64_t size = rows_per_block(n), blocks = (n - 1) / size + 1;
  const std::int64_t parts = std::min<std::int64_t>(workers, blocks);
  std::vector<Index> bounds = {0};
  for (std::int64_t w = 1, block = 0; w < parts; ++w) {
    const std::int64_t even = (w * n / parts + size / 2) / size;
    block = std::clamp(even, block + 1, blocks - (parts - w));
    bounds.push_back(static_cast<Index>(block * size));
  }
  bounds.push_back(n);
  return bounds;
}

Run propagate(const Problem& problem, const Options& options, Indices points, Indices split,
              const Team& team) {
  require(points.size() == problem.preferences().size(), "points must have one index a point");
  require(split.size() > 1 && split[0] == 0 && split[split.size() - 1] == problem.size(),
          "split must rise from 0 to the number of points");
  TeamRows rows(problem, points, split, team);
  // The column pass is short, and threads that spin after it would hold up workers on this machine.
  const auto poll = [&] { problem.runtime().checkpoint(); };
  return propagate(problem.on(std::make_shared<Runtime>(1, kInfinity, poll)), options, rows);
}

Propagator propagator_on(Team team, int workers, Index source_size, Deal deal) {
  return [=](const Problem& problem, const Options& options, Indices rows,
             std::shared_ptr<Neighbors> lists) {
    // The dense engine is chosen only for problems too small to be worth sending.
    if (uses_dense_engine(problem, options)) return propagate(problem, options, std::move(lists));
    const std::vector<Index> split = split_rows(problem.size(), workers);
    // Merging copies shifts the points against a matrix's rows, which then have to follow.
    std::vector<Index> bounds = {0};
    for (std::size_t w = 1; w + 1 < split.size(); ++w) bounds.push_back(rows[split[w]]);
    bounds.push_back(source_size);
    deal(bounds);
    return propagate(problem, options, rows, split, team);
  };
}

}  // namespace affinityprop
