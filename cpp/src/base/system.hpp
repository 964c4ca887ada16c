#pragma once

// What differs between operating systems and processors.

#include <cstdint>

namespace affinityprop {

/// The memory that the process holds, without mapped files. 0 if the system does not say.
std::int64_t private_bytes();

/// Hands back to the system what the allocator has kept of freed memory.
void return_freed_memory();

/// The id of this process if it is a fork's child and the calling thread the one that forked,
/// or else 0.
int fork_survived();

/// How many of AVX2 and AVX-512, in that order, the processor and the system can run.
int usable_wide_sets();

}  // namespace affinityprop
