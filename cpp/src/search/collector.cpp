#include "search/collector.hpp"

namespace affinityprop {

void Collector::rank(const Ranked& hit) {
  if (worst_order_ >= 0) {
    std::pop_heap(best_.begin(), best_.end());
    best_.back() = hit;
    std::push_heap(best_.begin(), best_.end());
  } else {
    best_.push_back(hit);
    if (static_cast<Index>(best_.size()) < query_.most) return;
    std::make_heap(best_.begin(), best_.end());
  }
  query_.floor = best_[0].value;
  worst_order_ = best_[0].order;
}

}  // namespace affinityprop
