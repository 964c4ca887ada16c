#pragma once

#include <array>

#include "messages/pruned.hpp"

namespace affinityprop {

inline double least(const Lanes& lanes) {
  return *std::min_element(lanes.lane, lanes.lane + kGroupRows);
}

inline double greatest(const Lanes& lanes) {
  return *std::max_element(lanes.lane, lanes.lane + kGroupRows);
}

/// A window that is missing from the shortfalls of a tile's pages, and M at each of its steps.
struct SkippedWindow {
  int number;
  std::unique_ptr<std::array<Lanes, kWindow>> mean_best;
};

/// The messages of a tile's rows. A column is tracked, resting, or known only to its page.
struct TileGroup {
  TileView view() {
    return {&rows, tracked.data(), positions.data(), static_cast<Index>(tracked.size())};
  }

  RestingView resting_view() {
    return {resting_bonuses.data(), resting_shortfalls.data(), resting.data(),
            static_cast<Index>(resting.size())};
  }

  std::size_t bytes() const {
    return (2 * tracked.capacity() + 2 * resting.capacity() + shortfalls.capacity() +
            kWindow * skipped.size()) *
               sizeof(Lanes) +
           (positions.capacity() + active.capacity() + stored.capacity()) * sizeof(Index);
  }

  /// Tracks a column from the messages that it had when the window began. Returns whether it
  /// was resting; if not, they lack the skipped windows.
  bool track(Index position, Index point) {
    const std::size_t j = tracked.size();
    if (j == tracked.capacity()) tracked.reserve(j + 4 + j / 4);
    if (j == positions.size()) positions.resize(j + kTrackedPadding, -1);
    positions[j] = position;
    TrackedColumn& column = tracked.emplace_back();
    if (const std::size_t at = place_of(resting, position); at < resting.size()) {
      column = {take_out(resting_shortfalls, at), take_out(resting_bonuses, at)};
      take_out(resting, at);
      return true;
    }
    if (const std::size_t page = place_of(stored, position / kGroupRows); page < stored.size()) {
      column.shortfall = shortfalls[page * kGroupRows + position % kGroupRows];
    }
    const Index lane = point - rows.first_row;
    if (lane >= 0 && lane < size) column.shortfall.lane[lane] = -kInfinity;
    return false;
  }

  void skip(int number) {
    skipped.push_back({number, std::make_unique<std::array<Lanes, kWindow>>()});
    std::copy_n(rows.mean_best.past, kWindow, skipped.back().mean_best->begin());
  }

  void forget_before(int number) {
    while (!skipped.empty() && skipped.front().number < number) skipped.erase(skipped.begin());
  }

  /// Fades the resting bonuses, and stops tracking the columns that are not `is_near(position)`.
  template <class IsNear>
  void begin_window(double fade, IsNear&& is_near) {
    for (Lanes& bonuses : resting_bonuses) {
      for (double& bonus : bonuses.lane) bonus *= fade;
    }
    std::size_t kept = 0;
    for (std::size_t j = 0; j < tracked.size(); ++j) {
      const Index position = std::exchange(positions[j], -1);
      if (is_near(position)) {
        tracked[kept] = tracked[j];
        positions[kept++] = position;
      } else if (greatest(tracked[j].bonus) > 0) {
        if (const std::size_t count = resting.size(); count == resting.capacity()) {
          resting.reserve(count + 2 + count / 4);
          resting_bonuses.reserve(resting.capacity());
          resting_shortfalls.reserve(resting.capacity());
        }
        resting.push_back(position);
        resting_bonuses.push_back(tracked[j].bonus);
        resting_shortfalls.push_back(tracked[j].shortfall);
      }
    }
    tracked.resize(kept);
    if (tracked.capacity() > 2 * kept + 8) tracked.shrink_to_fit();
  }

  void rescale(double factor) {
    for (Lanes& lanes : shortfalls) rescale_shortfalls(lanes, factor);
    for (Lanes& lanes : resting_shortfalls) rescale_shortfalls(lanes, factor);
    for (TrackedColumn& column : tracked) rescale_shortfalls(column.shortfall, factor);
  }

  Index size;
  std::vector<TrackedColumn> tracked;
  std::vector<Index> positions;
  /// See RestingView.
  std::vector<Index> resting;
  std::vector<Lanes> resting_bonuses, resting_shortfalls;
  /// The pages within reach, which has only widened since the window began.
  std::vector<Index> active;
  /// The pages that had any shortfall when the window began, and their columns' shortfalls.
  std::vector<Index> stored;
  std::vector<Lanes> shortfalls;
  std::vector<SkippedWindow> skipped;
  TileRows rows;

 private:
  static std::size_t place_of(const std::vector<Index>& values, Index value) {
    return std::find(values.begin(), values.end(), value) - values.begin();
  }

  template <class T>
  static T take_out(std::vector<T>& values, std::size_t place) {
    const T value = values[place];
    values[place] = values.back();
    values.pop_back();
    return value;
  }
};

}  // namespace affinityprop
