#pragma once
#include <cstdio>
#include <cstdlib>

// Ends the run, which makes libFuzzer keep the input.
inline void check(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}
