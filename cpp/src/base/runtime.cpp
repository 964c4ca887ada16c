#include "affinityprop/runtime.hpp"

#include <exception>

#include "base/common.hpp"
#include "base/memory.hpp"
#include "base/threads.hpp"

namespace affinityprop {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50}, kLongWait{1}, kLongestAlone{100};

/// Unwinds the other threads once one has failed.
struct Cancelled {};

}  // namespace

Runtime::Runtime(int threads, double max_memory, std::function<void()> poll)
    : threads_(usable_threads(threads)),
      budget_(std::make_shared<MemoryBudget>(max_memory)),
      poll_(std::move(poll)),
      next_poll_(Clock::now() + kPollInterval) {
  require(threads >= 0 && threads <= 4096, "n_threads must be between 1 and 4096");
  require(max_memory > 0, "max_memory must be positive");
}

std::int64_t Runtime::reserved() const { return budget_->reserved(); }

bool Runtime::has_room_for(double bytes) const { return bytes + reserved() <= budget_->limit(); }

void Runtime::watch_process() { budget_->watch_process(); }

void Runtime::require_room(double bytes, const std::string& purpose,
                           const std::string& advice) const {
  budget_->require_room(bytes, purpose, advice);
}

void Runtime::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (thread_number() != 0) return;
  const auto now = Clock::now();
  budget_->check_growth(now);
  if (!poll_ || now < next_poll_) return;
  next_poll_ = now + kPollInterval;
  poll_();
}

void Runtime::parallel_for(std::size_t tasks, const Body& body) {
  for (std::size_t task = 0; task < tasks; ++task) {
    if (task + 1 < tasks && threads_ > 1 && may_start_threads() && Clock::now() >= alone_until_) {
      return share_out(task, tasks, body);
    }
    checkpoint();
    body(task, 0);
  }
}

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
  run_on_threads(threads_, [&] {
    const int thread = thread_number();
    const Clock::time_point joined = Clock::now();
    try {
      for (int offset = 0; offset < threads_; ++offset) {
        Share& share = shares[(thread + offset) % threads_];
        for (std::size_t task; share.next < share.end && (task = share.next++) < share.end;) {
          checkpoint();
          body(task, thread);
        }
      }
    } catch (...) {
      if (!cancelled_.exchange(true)) failure = std::current_exception();
    }
    worked += (Clock::now() - joined).count();
  });
  cancelled_ = false;
  if (failure) std::rethrow_exception(failure);

  // Where another process holds a core, a team waits a time slice for its last member, which is
  // many times what an iteration takes.
  const Clock::time_point end = Clock::now();
  const Clock::duration lost = end - start - Clock::duration(worked);
  if (lost > kLongWait) alone_until_ = end + std::min<Clock::duration>(8 * lost, kLongestAlone);
}

}  // namespace affinityprop
