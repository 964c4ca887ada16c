// Runs every test, or those whose names contain the argument.

#include <cstdio>
#include <cstring>

#include "check.hpp"

int main(int count, char** arguments) {
  int passed = 0, failed = 0;
  for (const Test& test : tests) {
    if (count > 1 && !std::strstr(test.name, arguments[1])) continue;
    context.clear();
    try {
      test.body();
      ++passed;
    } catch (const std::exception& error) {
      std::printf("FAILED %s [%s]\n  %s\n", test.name, context.c_str(), error.what());
      ++failed;
    }
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
