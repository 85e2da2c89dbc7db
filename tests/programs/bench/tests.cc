// Tests whose costs are known, and others that do not pass.

#include <gtest/gtest.h>

#include <csignal>

#define SPIN(turns) asm volatile("mov %0, %%rcx; 1: dec %%rcx; jnz 1b" : : "g"(long{turns}) : "rcx")

TEST(Plain, Short) { SPIN(1000); }
TEST(Plain, Long) { SPIN(2000); }
TEST(Plain, DISABLED_Never) { SPIN(1); }
TEST(Plain, Skips) { GTEST_SKIP(); }
TEST(Bad, Fails) { EXPECT_EQ(1, 2); }
TEST(Bad, Crashes) { std::raise(SIGSEGV); }

struct Prepared : testing::TestWithParam<int> {
  void SetUp() override { SPIN(500000); }
  void TearDown() override { SPIN(500000); }
};
TEST_P(Prepared, Spins) { SPIN(GetParam()); }
INSTANTIATE_TEST_SUITE_P(Sizes, Prepared, testing::Values(1000, 3000));
