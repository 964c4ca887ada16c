#include "affinityprop/runtime.hpp"

#include <cstdio>
#include <exception>
#include <mutex>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

#include "common.hpp"

namespace affinityprop {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

/// Unwinds the other threads once one has failed.
struct Cancelled {};

/// 0 on the thread that called into the library.
thread_local int team_member = 0;

#ifdef _OPENMP
// libgomp's thread pool does not survive a fork, and a child that uses it hangs.
std::atomic<bool> forked{false};
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

int usable_threads(int wanted) { return forked ? 1 : wanted ? wanted : omp_get_max_threads(); }
#else
int usable_threads(int) { return 1; }
#endif

std::string readable(double bytes) {
  const bool large = bytes >= 1e9;
  char text[64];
  std::snprintf(text, sizeof text, "%.4g %s", bytes / (large ? 1e9 : 1e6), large ? "GB" : "MB");
  return text;
}

}  // namespace

Runtime::Runtime(int threads, double max_memory, std::function<void()> poll)
    : threads_(usable_threads(threads)),
      max_memory_(max_memory),
      poll_(std::move(poll)),
      next_poll_(std::chrono::steady_clock::now() + kPollInterval) {
  require(threads >= 0 && threads <= 4096, "n_threads must be between 1 and 4096");
  require(max_memory > 0, "max_memory must be positive");
}

void Runtime::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!poll_ || team_member != 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_poll_) return;
  next_poll_ = now + kPollInterval;
  poll_();
}

void Runtime::parallel_for(std::size_t tasks, const std::function<void(std::size_t, int)>& body) {
#ifdef _OPENMP
  if (tasks > 1 && usable_threads(threads_) > 1 && !omp_in_parallel()) {
    std::atomic<std::size_t> next{0};
    std::exception_ptr failure;
#pragma omp parallel num_threads(threads_)
    {
      team_member = omp_get_thread_num();
      try {
        for (std::size_t task; (task = next++) < tasks;) {
          checkpoint();
          body(task, team_member);
        }
      } catch (...) {
        if (!cancelled_.exchange(true)) failure = std::current_exception();
      }
    }
    cancelled_ = false;
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (std::size_t task = 0; task < tasks; ++task) {
    checkpoint();
    body(task, 0);
  }
}

void Reservation::add(double bytes) {
  const auto amount = static_cast<std::int64_t>(std::min(bytes, 1e18));
  const auto total = static_cast<double>(runtime_.reserved_ += amount);
  bytes_ += amount;
  if (amount <= 0 || total <= runtime_.max_memory_) return;
  runtime_.reserved_ -= amount;
  bytes_ -= amount;
  throw MemoryLimitError("this run needs at least " + readable(total) + " with " + purpose_ +
                         ", but max_memory is " + readable(runtime_.max_memory_) + ". " + advice_);
}

}  // namespace affinityprop
