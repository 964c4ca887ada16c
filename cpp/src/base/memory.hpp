#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

namespace affinityprop {

/// A job's memory limit, held against two figures: the bytes that were reserved, and, once
/// watched, how much the process has grown.
class MemoryBudget {
 public:
  using Clock = std::chrono::steady_clock;

  explicit MemoryBudget(double limit) : limit_(limit) {}

  double limit() const { return limit_; }
  std::int64_t reserved() const { return reserved_; }

  void watch_process();
  void require_room(double bytes, const std::string& purpose, const std::string& advice) const;

  /// Thread-safe. Reserves nothing if it throws.
  void reserve(std::int64_t bytes, const std::string& purpose, const std::string& advice);
  void release(std::int64_t bytes) { reserved_ -= bytes; }

  /// Measures the process if it could have passed the limit by now. For one thread only.
  void check_growth(Clock::time_point now);

 private:
  double growth_with(double bytes) const;
  [[noreturn]] void refuse(double needed, const std::string& purpose,
                           const std::string& advice) const;

  const double limit_;
  std::atomic<std::int64_t> reserved_{0}, reserved_since_measuring_{0};
  /// The size of the process at `watch_process`, or 0.
  std::int64_t initial_size_ = 0;
  Clock::time_point next_check_ = Clock::time_point::max();
};

}  // namespace affinityprop
