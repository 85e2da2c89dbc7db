#pragma once

// The extensions of x86-64 that tally asks about before it starts the engine.

namespace tally::processor {

#if defined(__x86_64__)
inline bool has_avx() { return __builtin_cpu_supports("avx"); }
inline bool has_x86_64_v3() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
}
#else
inline bool has_avx() { return false; }
inline bool has_x86_64_v3() { return false; }
#endif

}  // namespace tally::processor
