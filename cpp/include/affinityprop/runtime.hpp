#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "affinityprop/types.hpp"

namespace affinityprop {

/// Thrown before an allocation that would pass the memory limit.
class MemoryLimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class MemoryBudget;

/// The threads, memory and interruption of one job. One caller at a time may use it.
class Runtime {
 public:
  using Body = std::function<void(std::size_t, int)>;

  /// `threads` of 0 takes OpenMP's current limit. `poll` is called on the calling thread about 20
  /// times a second, and cancels the job by throwing.
  explicit Runtime(int threads = 0, double max_memory = kInfinity, std::function<void()> poll = {});

  int threads() const { return threads_; }

  /// The bytes that count against the limit now.
  std::int64_t reserved() const;
  bool has_room_for(double bytes) const;

  /// From now on the limit also holds for the measured growth of the process, whoever causes it.
  /// That covers what no `Reservation` counts, such as the caller's conversions.
  void watch_process();

  /// Throws MemoryLimitError unless `bytes` more would fit. `purpose` and `advice` complete its
  /// message.
  void require_room(double bytes, const std::string& purpose, const std::string& advice) const;

  /// Runs `body(task, thread)` for every task, and rethrows the first exception.
  void parallel_for(std::size_t tasks, const Body& body);

  /// Runs `body(first, last)` over [0, count) in pieces of `grain`.
  template <class RangeBody>
  void parallel_ranges(std::size_t count, std::size_t grain, RangeBody&& body) {
    parallel_for((count + grain - 1) / grain, [&](std::size_t piece, int) {
      body(piece * grain, std::min(count, (piece + 1) * grain));
    });
  }

  /// Throws if the job was cancelled or has outgrown its limit. Long loops call it, on any thread.
  void checkpoint();

 private:
  friend class Reservation;
  using Clock = std::chrono::steady_clock;

  void share_out(std::size_t first, std::size_t last, const Body& body);

  int threads_;
  std::shared_ptr<MemoryBudget> budget_;
  std::function<void()> poll_;
  std::atomic<bool> cancelled_{false};
  Clock::time_point next_poll_, alone_until_;
};

/// Bytes counted against a runtime's limit for as long as this object lives, which may be longer
/// than the runtime does.
class Reservation {
 public:
  /// `purpose` and `advice` complete the error message.
  Reservation(Runtime& runtime, std::string purpose, std::string advice)
      : budget_(runtime.budget_), purpose_(std::move(purpose)), advice_(std::move(advice)) {}
  Reservation(const Reservation&) = delete;
  ~Reservation();

  /// Call before allocating; a negative amount gives bytes back. Thread-safe.
  void add(double bytes);
  std::int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::string purpose_, advice_;
  std::atomic<std::int64_t> bytes_{0};
};

/// The instruction sets that this build and this processor can run, best last.
std::vector<std::string> instruction_sets();

/// The one in use: the best, unless the environment variable AFFINITYPROP_ISA names another.
std::string instruction_set();

/// Switches the whole process to another of `instruction_sets()`. Results do not change.
void use_instruction_set(const std::string& name);

}  // namespace affinityprop
