#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

namespace affinityprop {

/// Numbers a point. Offsets into matrices are always 64 bits wide.
using Index = std::int32_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A read-only view of contiguous values.
template <class T>
class Span {
 public:
  Span() = default;
  Span(const T* data, std::size_t size) : data_(data), size_(size) {}
  template <class Container, class = decltype(std::declval<const Container&>().data())>
  Span(const Container& values) : data_(values.data()), size_(values.size()) {}

  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t position) const { return data_[position]; }

  /// Up to `count` values from `first` on.
  Span slice(std::size_t first, std::size_t count) const {
    return {data_ + first, count < size_ - first ? count : size_ - first};
  }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

using Indices = Span<Index>;

}  // namespace affinityprop
