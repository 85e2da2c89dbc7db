#include <gtest/gtest.h>

#include "symbols/demangle.h"
#include "symbols/source_files.h"

namespace tally {
namespace {

TEST(ShortName, DropsNoise) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"main", "main"},
      {"_Z4workv", "work"},
      {"_Zinvalid", "_Zinvalid"},
      {"parse.isra.0", "parse"},
      {"parse.part.0.constprop.1", "parse.part.0"},
      {"_Z4workv._omp_fn.2", "work._omp_fn.2"},
      {"_GLOBAL__sub_I_main.cc", "_GLOBAL__sub_I_main.cc"},
      {"_ZN12_GLOBAL__N_14Heap3popB5cxx11Ev", "Heap::pop"},
      {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"},
      {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc", "std::string::append"},
      {"_Z3maxIiET_S0_S0_", "max<int>"},
      {"_Z3maxI31a_type_with_a_very_long_name_xxET_S1_S1_", "max<...>"},
      {"_ZltIiEb1AIT_ES2_", "operator< <int>"},
      {"_ZN1AlsEi", "A::operator<<"},
      {"_ZNK1AptEv", "A::operator->"},
      {"_Znwm", "operator new"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
      {"_ZZNK1A3runEiENKUlvE0_clEv", "A::run::{lambda#2}::operator()"},
      {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
      {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
      {"__solver_MOD_step", "solver::step"},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(short_name(symbol), name);
}

TEST(ShortName, CopesWithLongSymbols) {
  std::string arguments;
  for (int i = 0; i < 400; ++i) arguments += "4Item";
  EXPECT_EQ(short_name("_Z5visitI" + arguments + "Evv"), "visit<...>");
}

TEST(Demangle, KeepsParameters) {
  EXPECT_EQ(demangle("_ZNK1A3runEPKc"), "A::run(char const*) const");
}

TEST(JoinPath, RemovesNeedlessSteps) {
  EXPECT_EQ(join_path("/build/out", "../src/./a.c"), "/build/src/a.c");
  EXPECT_EQ(join_path("/build", "/usr//include/a.h"), "/usr/include/a.h");
  EXPECT_EQ(join_path("./elf", "../../a.c"), "../a.c");
  EXPECT_EQ(join_path("/", "../a.c"), "/a.c");
}

// Stored profiles depend on this value.
TEST(HashSource, IsXxh64) { EXPECT_EQ(hash_source("a"), 0xd24ec4f1a98c6e5b); }

}  // namespace
}  // namespace tally
