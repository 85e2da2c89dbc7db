/* Marks named stretches of a program, for tally stat, count, sim, sample and probe.
 * Link with -ltally-region. Without tally the calls do nothing.
 *
 * Regions nest, and belong to the thread that begins them. A name is copied, so it may be
 * temporary. The calls leave errno alone. */
#ifndef TALLY_REGION_H
#define TALLY_REGION_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

void tally_region_begin(const char* name);

/* Ends the innermost open region with this name. */
void tally_region_end(const char* name);

/* Not for programs to use: it turns 0 once the library has found that no tool is listening, and
 * from then on the macros below save the calls. */
extern int tally_region_listener;

#pragma GCC visibility pop

static __inline__ __attribute__((always_inline)) void tally_region_mark(void (*mark)(const char*),
                                                                        const char* name) {
  if (__builtin_expect(__atomic_load_n(&tally_region_listener, __ATOMIC_RELAXED), 0)) mark(name);
}
#define tally_region_begin(name) tally_region_mark(tally_region_begin, name)
#define tally_region_end(name) tally_region_mark(tally_region_end, name)

#ifdef __cplusplus
}

namespace tally {

/* A region that lasts until the end of the scope, however that is left. `name` must last too. */
class ScopedRegion {
public:
  explicit ScopedRegion(const char* name) : name_(name) { tally_region_begin(name_); }
  ScopedRegion(const ScopedRegion&) = delete;
  ScopedRegion& operator=(const ScopedRegion&) = delete;
  ~ScopedRegion() { tally_region_end(name_); }

private:
  const char* name_;
};

} /* namespace tally */
#endif

#endif
