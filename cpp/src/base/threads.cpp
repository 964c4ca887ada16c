#include "base/threads.hpp"

#ifdef _OPENMP
#include <omp.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/system.hpp"

namespace affinityprop {
namespace {

using Body = std::function<void()>;

/// -1 outside `run_on_threads`.
thread_local int number = -1;

void run_as(int place, const Body& body) {
  number = place;
  body();
  number = -1;
}

void run_region(int first, int last, const Body& body) {
#pragma omp parallel num_threads(last - first)
  run_as(first + omp_get_thread_num(), body);
}

/// libgomp keeps a pool for each thread that opens regions, whichever library does so. After a
/// fork the surviving thread's pool is dead, and a region would wait for it for ever. A deputy is
/// a new thread, so with a new pool, that opens the regions in its place.
class Deputy {
 public:
  explicit Deputy(int process) : process(process) {
    std::thread([this] { serve(); }).detach();
  }

  void run(int threads, const Body& body) {
    threads_ = threads;
    hand_over(&body);
    run_as(0, body);
    await([&] { return !body_; });
  }

  const int process;

 private:
  void serve() {
    while (true) {
      await([&] { return body_ != nullptr; });
      run_region(1, threads_, *body_);
      hand_over(nullptr);
    }
  }

  void hand_over(const Body* body) {
    const std::lock_guard<std::mutex> lock(mutex_);
    body_ = body;
    changed_.notify_all();
  }

  /// Stays awake for a while first, as OpenMP's threads do: regions follow each other closely.
  template <class Condition>
  void await(Condition holds) {
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    while (std::chrono::steady_clock::now() < bedtime) {
      if (holds()) return;
      std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, holds);
  }

  int threads_ = 0;
  std::atomic<const Body*> body_{nullptr};
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace

int usable_threads(int wanted) { return wanted ? wanted : omp_get_max_threads(); }

bool may_start_threads() { return number < 0 && !omp_in_parallel(); }

void run_on_threads(int threads, const Body& given) {
  // A pair must have one value on every thread. A pool's threads keep their own precision and
  // rounding, and MinGW's start with another precision than Python's, which changes pow and asin.
  std::fenv_t callers;
  std::fegetenv(&callers);
  const Body body = [&] {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&callers);
    given();
    std::fesetenv(&own);
  };
  const int process = fork_survived();
  if (!process) return run_region(0, threads, body);
  // Never deleted: its thread waits on it until the process ends.
  static Deputy* deputy = nullptr;
  if (!deputy || deputy->process != process) deputy = new Deputy(process);
  deputy->run(threads, body);
}

int thread_number() { return number < 0 ? 0 : number; }

}  // namespace affinityprop
#else
namespace affinityprop {

int usable_threads(int) { return 1; }
bool may_start_threads() { return false; }
void run_on_threads(int, const std::function<void()>& body) { body(); }
int thread_number() { return 0; }

}  // namespace affinityprop
#endif
