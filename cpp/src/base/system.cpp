#include "base/system.hpp"

#include <cstdio>
#include <cstring>

#ifdef _WIN32
#include <windows.h>
// This needs the types of windows.h.
#include <psapi.h>
#else
#include <pthread.h>
#include <unistd.h>
#endif
#ifdef __APPLE__
#include <mach/mach.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef AFFINITYPROP_X86_KERNELS
#include <cpuid.h>
#endif

namespace affinityprop {
namespace {

#ifdef __linux__
/// The start of a file under /proc, or no text if it cannot be read.
struct ProcFile {
  explicit ProcFile(const char* path) {
    if (std::FILE* const file = std::fopen(path, "re")) {
      text[std::fread(text, 1, sizeof text - 1, file)] = 0;
      std::fclose(file);
    }
  }

  char text[256] = "";
};
#endif

#ifndef _WIN32
/// The kernel's record, which also covers a fork from before this library was loaded.
bool was_forked_without_exec() {
  unsigned flags = 0;
#ifdef __linux__
  const ProcFile status("/proc/thread-self/stat");
  int thread = 0;
  std::sscanf(status.text, "%d", &thread);
  // The fields follow the thread's name, which may itself contain brackets.
  if (thread == getpid()) {
    std::sscanf(std::strrchr(status.text, ')'), ") %*c %*d %*d %*d %*d %*d %u", &flags);
  }
#endif
  constexpr unsigned kForkNoExec = 0x40;
  return flags & kForkNoExec;
}

thread_local int forked_process = was_forked_without_exec() ? getpid() : 0;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { forked_process = getpid(); });
#endif

}  // namespace

std::int64_t private_bytes() {
#if defined(__linux__)
  long long resident = 0, shared = 0;
  std::sscanf(ProcFile("/proc/self/statm").text, "%*d %lld %lld", &resident, &shared);
  return (resident - shared) * sysconf(_SC_PAGESIZE);
#elif defined(_WIN32)
  PROCESS_MEMORY_COUNTERS counters = {};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<std::int64_t>(counters.PagefileUsage);
#elif defined(__APPLE__)
  task_vm_info_data_t usage = {};
  mach_msg_type_number_t size = TASK_VM_INFO_COUNT;
  task_info(mach_task_self(), TASK_VM_INFO, reinterpret_cast<task_info_t>(&usage), &size);
  return static_cast<std::int64_t>(usage.phys_footprint);
#else
  return 0;
#endif
}

void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

int fork_survived() {
#ifdef _WIN32
  return 0;
#else
  return forked_process;
#endif
}

// __builtin_cpu_supports would need a run-time library that clang-cl does not link.
int usable_wide_sets() {
#ifdef AFFINITYPROP_X86_KERNELS
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d, saved_registers;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 0;
  __asm__ volatile("xgetbv" : "=a"(saved_registers), "=d"(d) : "c"(0));
  constexpr unsigned kUpTo256Bits = 0x06, kUpTo512Bits = 0xe6;
  if (!has(saved_registers, kUpTo256Bits)) return 0;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !has(b, bit_AVX2)) return 0;
  const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW;
  return has(saved_registers, kUpTo512Bits) && has(b, avx512) ? 2 : 1;
#else
  return 0;
#endif
}

}  // namespace affinityprop
