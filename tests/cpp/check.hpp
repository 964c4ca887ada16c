#pragma once

// Just enough to run tests with a compiler alone.

#include <stdexcept>
#include <string>
#include <vector>

struct Test {
  const char* name;
  void (*body)();
};

inline std::vector<Test> tests;

/// Names the case in a failure's message.
inline std::string context;

#define TEST(name)                                                         \
  static void name();                                                      \
  static const bool name##_added = (tests.push_back({#name, name}), true); \
  static void name()

#define CHECK(...)    \
  if (!(__VA_ARGS__)) \
  throw std::logic_error(std::string(__FILE__ ":") + std::to_string(__LINE__) + ": " + #__VA_ARGS__)

/// Whether `call` throws an Error whose message contains `words`.
template <class Error = std::invalid_argument, class Call>
bool fails_with(const std::string& words, Call&& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}
