#pragma once

// Each kernels.cpp is compiled once for each instruction set, and defines a table of functions.
// What it includes holds plain data or has internal linkage: a shared inline function could reach
// baseline code in its AVX-512 form.

#include <cstdint>

namespace affinityprop {

/// Kernels take rows in groups of this many, one to a lane, whatever the width of a vector.
constexpr int kGroupRows = 8;

struct alignas(64) Lanes {
  double lane[kGroupRows];
};

struct LaneIndices {
  std::int32_t lane[kGroupRows];
};

/// Arrays of found positions need this much room past their last entry.
constexpr int kFoundPadding = 16;

/// The place of the instruction set in use among `instruction_sets()`.
int instruction_set_number();

/// Kernels for input of either precision.
template <template <class> class Table>
struct ByPrecision {
  Table<float> floats;
  Table<double> doubles;

  template <class T>
  const Table<T>& of() const {
    if constexpr (sizeof(T) == sizeof(float)) {
      return floats;
    } else {
      return doubles;
    }
  }
};

#ifdef AFFINITYPROP_X86_KERNELS
#define AFFINITYPROP_TABLES(name) &name##_baseline, &name##_avx2, &name##_avx512
#else
#define AFFINITYPROP_TABLES(name) &name##_baseline
#endif

/// Declares the tables, and `name()`, which gives that of the instruction set in use.
#define AFFINITYPROP_DECLARE_KERNELS(Table, name)                         \
  extern const Table name##_baseline, name##_avx2, name##_avx512;         \
  static inline const Table& name() {                                     \
    static constexpr const Table* tables[] = {AFFINITYPROP_TABLES(name)}; \
    return *tables[instruction_set_number()];                             \
  }

/// The name of the table that a kernels.cpp defines.
#define AFFINITYPROP_THIS_SET(name) AFFINITYPROP_JOIN(name, AFFINITYPROP_SET)
#define AFFINITYPROP_JOIN(name, set) AFFINITYPROP_JOIN_EXPANDED(name, set)
#define AFFINITYPROP_JOIN_EXPANDED(name, set) name##_##set

}  // namespace affinityprop
