#pragma once

// All use of OpenMP. Without it there is one thread.

#include <functional>

namespace affinityprop {

/// `wanted`, or OpenMP's current limit for 0.
int usable_threads(int wanted);

/// False inside `run_on_threads`, or inside a parallel region of the caller's.
bool may_start_threads();

/// Runs `body` on up to `threads` threads, of which the caller's is one. It must not throw.
void run_on_threads(int threads, const std::function<void()>& body);

/// The place among the threads of `run_on_threads`: 0 for the caller's, and outside it.
int thread_number();

}  // namespace affinityprop
