// Benchmarks whose costs are known. EXTRA makes one of them dearer, and MORE changes the set.

#include <benchmark/benchmark.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#ifndef EXTRA
#define EXTRA 0
#endif

// Two instructions a turn, and one more.
#define SPIN(turns) asm volatile("mov %0, %%rcx; 1: dec %%rcx; jnz 1b" : : "g"(long{turns}) : "rcx")

static void spin(benchmark::State& state) {
  const long turns = state.range(0);
  SPIN(50000);
  for (auto _ : state) SPIN(turns);
  SPIN(50000);
}
BENCHMARK(spin)->Arg(1000)->Arg(2000)->Arg(100000)->Arg(2000000);
BENCHMARK(spin)->Name("odd<a[1]>(x+y)*")->Arg(1000);
BENCHMARK(spin)->Name("patient")->Arg(1000)->MinTime(30)->Repetitions(3);
BENCHMARK(spin)->Name("counted")->Arg(1000)->Iterations(5);
BENCHMARK(spin)->Name("threaded")->Arg(1000)->Threads(3);

static void paused(benchmark::State& state) {
  const long hidden = state.range(0);
  for (auto _ : state) {
    state.PauseTiming();
    SPIN(hidden);
    state.ResumeTiming();
    SPIN(1000);
  }
}
BENCHMARK(paused)->Arg(10)->Arg(100000);

static void batched(benchmark::State& state) {
  while (state.KeepRunningBatch(10)) SPIN(10000);
}
BENCHMARK(batched);

struct Prepared : benchmark::Fixture {
  void SetUp(benchmark::State&) override { SPIN(70000); }
  void TearDown(benchmark::State&) override { SPIN(70000); }
};
BENCHMARK_F(Prepared, work)(benchmark::State& state) {
  for (auto _ : state) SPIN(1000);
}

static void contended(benchmark::State& state) {
  static std::mutex lock;
  static std::map<int, int> shared;
  int key = 0;
  for (auto _ : state) {
    const std::lock_guard guard(lock);
    ++shared[key++ % 64];
  }
}
BENCHMARK(contended)->Threads(4)->UseRealTime();

static void delegating(benchmark::State& state) {
  for (auto _ : state) std::thread([] { SPIN(100000); }).join();
}
BENCHMARK(delegating);

[[gnu::noinline]] static void step() {
  SPIN(500);
#if EXTRA
  SPIN(EXTRA);  // the loss
#endif
}

static void stepping(benchmark::State& state) {
  for (auto _ : state) step();
}
BENCHMARK(stepping);

static void sometimes(benchmark::State& state) {
  unsigned count = 0;
  for (auto _ : state) {
    if (++count % 8 == 0) SPIN(3);
  }
}
BENCHMARK(sometimes);

static void fragile(benchmark::State& state) {
  const char* fault = std::getenv("FAULT");
  for (auto _ : state) {
    if (fault != nullptr && *fault == 'c') std::raise(SIGSEGV);
    if (fault != nullptr && *fault == 'e') {
      state.SkipWithError("no disk");
      break;
    }
    SPIN(10);
  }
}
BENCHMARK(fragile);

#ifdef MORE
BENCHMARK(spin)->Name("newcomer")->Arg(50000);
#else
BENCHMARK(spin)->Name("leaver")->Arg(10);
#endif

// Each thread waits for the other in every iteration.
static void lockstep(benchmark::State& state) {
  static std::atomic<long> arrivals;
  long expected = arrivals;
  for (auto _ : state) {
    ++arrivals;
    for (expected += 2; arrivals < expected;) std::this_thread::yield();
  }
}

int main(int argc, char** argv) {
  std::puts("a greeting");
  if (std::getenv("LOCKSTEP") != nullptr)
    benchmark::RegisterBenchmark("lockstep", lockstep)->Threads(2);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
