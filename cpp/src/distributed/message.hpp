#pragma once

// What driver and workers say to each other: plain values, and arrays behind their lengths.

#include <type_traits>

#include "affinityprop/distributed.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// The first value of a shared message.
enum class Request { start, pass, survey, digests, tallies, strips, levels, within, column_sums };

/// Asks for one row's similarities to `count` of the request's columns, from `first` on.
struct Strip {
  Index row, first, count;
};

template <class T>
void write(Message& message, const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(&value);
  message.insert(message.end(), bytes, bytes + sizeof value);
}

template <class T>
void write(Message& message, const Span<T>& values) {
  write(message, std::uint64_t{values.size()});
  message.insert(message.end(), reinterpret_cast<const std::uint8_t*>(values.begin()),
                 reinterpret_cast<const std::uint8_t*>(values.end()));
}

template <class T>
void write(Message& message, const std::vector<T>& values) {
  write(message, Span<T>(values));
}

template <class... Parts>
void write_all(Message& message, const Parts&... parts) {
  (write(message, parts), ...);
}

template <class... Parts>
Message message_of(const Parts&... parts) {
  Message message;
  write_all(message, parts...);
  return message;
}

class Reader {
 public:
  explicit Reader(MessageView message) : rest_(message) {}

  template <class T>
  T value() {
    T result;
    copy_to(&result, 1);
    return result;
  }

  template <class T>
  void array(std::vector<T>& values) {
    const auto count = value<std::uint64_t>();
    expect(count <= rest_.size() / sizeof(T));
    values.resize(count);
    copy_to(values.data(), count);
  }

  template <class T>
  std::vector<T> array() {
    std::vector<T> values;
    array(values);
    return values;
  }

  /// An array whose length is known.
  template <class T>
  void array(T* out, std::size_t count) {
    expect(value<std::uint64_t>() == count);
    copy_to(out, count);
  }

  static void expect(bool condition) {
    require(condition,
            "a message is malformed: the client and its workers need the same version of "
            "affinityprop");
  }

 private:
  template <class T>
  void copy_to(T* out, std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    expect(bytes <= rest_.size());
    if (bytes) std::memcpy(out, rest_.data(), bytes);
    rest_ = rest_.slice(bytes, rest_.size());
  }

  MessageView rest_;
};

/// The blocks that hold the rows from `first` up to `last`.
inline std::pair<Index, Index> blocks_of(Index first, Index last, Index n) {
  const Index size = rows_per_block(n);
  require(0 <= first && first < last && last <= n && first % size == 0 &&
              (last % size == 0 || last == n),
          "split must rise from 0 to the number of points, in whole blocks");
  return {first / size, (last - 1) / size + 1};
}

}  // namespace affinityprop
