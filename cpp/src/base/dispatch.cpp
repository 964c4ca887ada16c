#include "base/dispatch.hpp"

#include <atomic>
#include <cstdlib>

#include "affinityprop/runtime.hpp"
#include "base/system.hpp"

namespace affinityprop {
namespace {

int number_of(const std::string& name) {
  const std::vector<std::string> sets = instruction_sets();
  const auto found = std::find(sets.begin(), sets.end(), name);
  if (found != sets.end()) return static_cast<int>(found - sets.begin());
  std::string known;
  for (const std::string& set : sets) known += " " + set;
  throw std::invalid_argument("AFFINITYPROP_ISA is '" + name + "', but this machine runs:" + known);
}

std::atomic<int>& in_use() {
  static std::atomic<int> number = [] {
    const char* name = std::getenv("AFFINITYPROP_ISA");
    return number_of(name && *name ? name : instruction_sets().back());
  }();
  return number;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  static const int wide = usable_wide_sets();
  std::vector<std::string> sets = {"baseline", "avx2", "avx512"};
  sets.resize(1 + wide);
  return sets;
}

int instruction_set_number() { return in_use().load(std::memory_order_relaxed); }

std::string instruction_set() { return instruction_sets()[instruction_set_number()]; }

void use_instruction_set(const std::string& name) { in_use() = number_of(name); }

}  // namespace affinityprop
