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

  /// Each worker has its own rows of `matrix` and no others, in two chunks.
  template <class T>
  LocalTeam(const std::vector<T>& matrix, Index n, int workers) : bounds_(split_rows(n, workers)) {
    Runtime runtime(1);
    for (std::size_t w = 1; w < bounds_.size(); ++w) {
      const Index first = bounds_[w - 1], last = bounds_[w], middle = (first + last + 1) / 2;
      std::vector<MatrixView<T>> chunks = {own_copy(matrix, n, first, middle)};
      if (middle < last) chunks.push_back(own_copy(matrix, n, middle, last));
      add_worker(from_slab(chunks, first, runtime));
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

  template <class T>
  MatrixView<T> own_copy(const std::vector<T>& matrix, Index n, Index first, Index last) {
    const auto rows =
        std::make_shared<std::vector<T>>(matrix.begin() + first * n, matrix.begin() + last * n);
    chunks_.push_back(rows);
    return {rows->data(), last - first, n};
  }

  std::vector<Index> bounds_;
  std::vector<std::shared_ptr<void>> chunks_;
  std::vector<std::unique_ptr<Worker>> workers_;
};
