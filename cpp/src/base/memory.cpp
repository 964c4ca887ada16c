#include "base/memory.hpp"

#include <cmath>
#include <cstdio>

#include "affinityprop/runtime.hpp"
#include "base/system.hpp"

namespace affinityprop {
namespace {

/// Growth below this is the noise of thread stacks, imports and the allocator.
constexpr double kLeastMeasured = 16e6;

/// More bytes than a process can touch in a second.
constexpr double kFastestGrowth = 2e10;

std::string readable(double bytes) {
  const bool large = bytes >= 1e9;
  char text[64];
  std::snprintf(text, sizeof text, "%.4g %s", bytes / (large ? 1e9 : 1e6), large ? "GB" : "MB");
  return text;
}

}  // namespace

void MemoryBudget::watch_process() {
  if (limit_ == kInfinity) return;
  initial_size_ = private_bytes();
  next_check_ = Clock::now();
}

double MemoryBudget::growth_with(double bytes) const {
  if (!initial_size_) return 0;
  const auto measure = [&] { return private_bytes() - initial_size_ + bytes; };
  double growth = measure();
  if (growth > std::max(limit_, kLeastMeasured)) {
    return_freed_memory();
    growth = measure();
  }
  return growth > kLeastMeasured ? growth : 0;
}

void MemoryBudget::refuse(double needed, const std::string& purpose,
                          const std::string& advice) const {
  throw MemoryLimitError("this run needs at least " + readable(needed) + " with " + purpose +
                         ", but max_memory is " + readable(limit_) + ". " + advice);
}

void MemoryBudget::require_room(double bytes, const std::string& purpose,
                                const std::string& advice) const {
  const double needed = std::max(reserved_ + bytes, growth_with(bytes));
  if (needed > limit_) refuse(needed, purpose, advice);
}

void MemoryBudget::reserve(std::int64_t bytes, const std::string& purpose,
                           const std::string& advice) {
  auto needed = static_cast<double>(reserved_ += bytes);
  // Measuring takes a system call, so small amounts share one.
  if ((reserved_since_measuring_ += bytes) > limit_ / 32) {
    reserved_since_measuring_ = 0;
    needed = std::max(needed, growth_with(static_cast<double>(bytes)));
  }
  if (needed <= limit_) return;
  release(bytes);
  refuse(needed, purpose, advice);
}

void MemoryBudget::check_growth(Clock::time_point now) {
  if (now < next_check_) return;
  const double growth = growth_with(0);
  if (growth > limit_) refuse(growth, "its working data", "Raise max_memory.");
  // By then the process cannot have passed the limit by more than a twentieth.
  const double seconds = (1.05 * std::max(limit_, kLeastMeasured) - growth) / kFastestGrowth;
  next_check_ = now + std::chrono::microseconds(std::llround(1e6 * std::min(seconds, 1.0)));
}

void Reservation::add(double bytes) {
  const auto amount = static_cast<std::int64_t>(std::min(bytes, 1e18));
  amount > 0 ? budget_->reserve(amount, purpose_, advice_) : budget_->release(-amount);
  bytes_ += amount;
}

Reservation::~Reservation() { budget_->release(bytes_); }

}  // namespace affinityprop
