#pragma once

#include <affinityprop/distributed.hpp>

#include "problems.hpp"

/// Workers in this process, whose messages are copied as a network would copy them.
class LocalTeam {
 public:
  /// Every worker has all of `source`.
  LocalTeam(const SimilarityPtr& source, int workers)
      : bounds_(split_rows(source->size(), workers)) {
    for (std::size_t w = 1; w < bounds_.size(); ++w) add_worker(source);
  }

  /// Each worker has its own rows of `matrix` and no others.
  LocalTeam(std::vector<double> matrix, Index n, int workers) : matrix_(std::move(matrix)) {
    deal(split_rows(n, workers));
  }

  /// Gives each worker a copy of its rows, in two chunks.
  void deal(const std::vector<Index>& bounds) {
    if (bounds == bounds_) return;
    bounds_ = bounds;
    workers_.clear();
    chunks_.clear();
    Runtime runtime(1);
    for (std::size_t w = 1; w < bounds.size(); ++w) {
      const Index first = bounds[w - 1], last = bounds[w], middle = (first + last) / 2;
      add_worker(from_slab<double>({chunk(first, middle), chunk(middle, last)}, first, runtime));
    }
  }

  const std::vector<Index>& bounds() const { return bounds_; }

  Team link() {
    return {[this] { return bounds_; },
            [this](Message shared, std::vector<Message> own, const Team::ReplySink& sink) {
              for (std::size_t w = 0; w < own.size(); ++w) {
                if (own[w].empty()) continue;
                tamper(shared, own[w]);
                sink(w, Message(*workers_[w]->answer(shared, own[w])));
              }
            }};
  }

  std::function<void(Message& shared, Message& own)> tamper = [](Message&, Message&) {};

 private:
  void add_worker(SimilarityPtr source) {
    workers_.push_back(std::make_unique<Worker>(std::move(source), std::make_shared<Runtime>(2)));
  }

  MatrixView<double> chunk(Index first, Index last) {
    const Index n = bounds_.back();
    chunks_.emplace_back(matrix_.begin() + first * n, matrix_.begin() + last * n);
    return {chunks_.back().data(), last - first, n};
  }

  std::vector<double> matrix_;
  std::vector<Index> bounds_;
  std::vector<std::vector<double>> chunks_;
  std::vector<std::unique_ptr<Worker>> workers_;
};
