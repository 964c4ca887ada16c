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

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};
[[maybe_unused]] constexpr std::chrono::milliseconds kLongWait{1}, kLongestAlone{100};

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
      next_poll_(Clock::now() + kPollInterval) {
  require(threads >= 0 && threads <= 4096, "n_threads must be between 1 and 4096");
  require(max_memory > 0, "max_memory must be positive");
}

void Runtime::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!poll_ || team_member != 0) return;
  const auto now = Clock::now();
  if (now < next_poll_) return;
  next_poll_ = now + kPollInterval;
  poll_();
}

void Runtime::parallel_for(std::size_t tasks, const Body& body) {
  for (std::size_t task = 0; task < tasks; ++task) {
    if (task + 1 < tasks && has_team() && Clock::now() >= alone_until_) {
      return share_out(task, tasks, body);
    }
    checkpoint();
    body(task, 0);
  }
}

#ifdef _OPENMP
bool Runtime::has_team() const { return usable_threads(threads_) > 1 && !omp_in_parallel(); }

void Runtime::share_out(std::size_t first, std::size_t last, const Body& body) {
  // A thread starts on the same share in every iteration, so that its cache is of use, and then
  // helps with the others.
  struct alignas(64) Share {
    std::atomic<std::size_t> next;
    std::size_t end;
  };
  std::vector<Share> shares(threads_);
  for (std::size_t j = 0, count = shares.size(); j < count; ++j) {
    shares[j].next = first + (last - first) * j / count;
    shares[j].end = first + (last - first) * (j + 1) / count;
  }
  std::atomic<Clock::rep> worked{0};
  std::exception_ptr failure;
  const Clock::time_point start = Clock::now();
#pragma omp parallel num_threads(threads_)
  {
    team_member = omp_get_thread_num();
    const Clock::time_point joined = Clock::now();
    try {
      for (int offset = 0; offset < threads_; ++offset) {
        Share& share = shares[(team_member + offset) % threads_];
        for (std::size_t task; share.next < share.end && (task = share.next++) < share.end;) {
          checkpoint();
          body(task, team_member);
        }
      }
    } catch (...) {
      if (!cancelled_.exchange(true)) failure = std::current_exception();
    }
    worked += (Clock::now() - joined).count();
  }
  cancelled_ = false;
  if (failure) std::rethrow_exception(failure);

  // Where another process holds a core, a team waits a time slice for its last member, which is
  // many times what an iteration takes.
  const Clock::time_point end = Clock::now();
  const Clock::duration lost = end - start - Clock::duration(worked);
  if (lost > kLongWait) alone_until_ = end + std::min<Clock::duration>(8 * lost, kLongestAlone);
}
#else
bool Runtime::has_team() const { return false; }
void Runtime::share_out(std::size_t, std::size_t, const Body&) {}
#endif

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
