#include <atomic>
#include <cstdlib>

#include "affinityprop/runtime.hpp"
#include "kernels/kernels.hpp"

namespace affinityprop {

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

namespace {

std::vector<const Kernels*> runnable() {
  std::vector<const Kernels*> tables = {&baseline_kernels};
#ifdef AFFINITYPROP_X86_KERNELS
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return tables;
  tables.push_back(&avx2_kernels);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    tables.push_back(&avx512_kernels);
  }
#endif
  return tables;
}

const Kernels* named(const std::string& name) {
  std::string known;
  for (const Kernels* table : runnable()) {
    if (name == table->name) return table;
    known += std::string(" ") + table->name;
  }
  throw std::invalid_argument("AFFINITYPROP_ISA is '" + name + "', but this machine runs:" + known);
}

std::atomic<const Kernels*>& in_use() {
  static std::atomic<const Kernels*> table = [] {
    const char* name = std::getenv("AFFINITYPROP_ISA");
    return name && *name ? named(name) : runnable().back();
  }();
  return table;
}

}  // namespace

const Kernels& kernels() { return *in_use().load(std::memory_order_relaxed); }

template <>
const TypedKernels<float>& typed_kernels() {
  return kernels().floats;
}

template <>
const TypedKernels<double>& typed_kernels() {
  return kernels().doubles;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* table : runnable()) names.emplace_back(table->name);
  return names;
}

std::string instruction_set() { return kernels().name; }

void use_instruction_set(const std::string& name) { in_use() = named(name); }

}  // namespace affinityprop
