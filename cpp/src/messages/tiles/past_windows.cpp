#include "messages/tiles/past_windows.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// A term of this weight is a hundred thousand times smaller than its own rounding error was.
constexpr double kLeastWeight = 0x1p-70;

}  // namespace

PastWindows::PastWindows(Runtime& runtime) : memory_(runtime, "its messages", kListAdvice) {}

double PastWindows::most_kept(double damping) {
  return -std::log(kLeastWeight) / (1 - damping) / kWindow;
}

const double* PastWindows::surplus(int number, Index position) const {
  const Record& record = records_[number - first_];
  return &record.values[std::size_t(record.places[position]) * kWindow];
}

void PastWindows::advance(const Window& window, const PageTree& tree, double decay,
                          double rescale) {
  for (Record& record : records_) {
    for (double& rate : record.terms.sinking_rate) rate *= rescale;
  }
  while (!records_.empty() &&
         decay * records_.front().terms.sinking_rate[kWindow - 1] < kLeastWeight) {
    memory_.add(-records_.front().bytes());
    records_.pop_front();
    ++first_;
  }
  if (window.steps < kWindow) return;

  Record record = {window, std::vector<Index>(tree.page_count() * kGroupRows),
                   std::vector<double>(kWindow)};
  for (std::size_t position = 0; position < record.places.size(); ++position) {
    const Index point = tree.point_at(static_cast<Index>(position));
    if (point < 0 || window.surplus[point] == window.no_surplus) continue;
    record.places[position] = static_cast<Index>(record.values.size() / kWindow);
    record.values.insert(record.values.end(), window.surplus[point],
                         window.surplus[point] + kWindow);
  }
  record.values.shrink_to_fit();
  memory_.add(record.bytes());
  records_.push_back(std::move(record));
}

}  // namespace affinityprop
