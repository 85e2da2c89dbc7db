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
      {"_ZN1n13gr$uf6$$udf$e17h318373400bba583bE.llvm.123", "n::größe"},
      {"_ZN1n8_$u6570$17hf045f5b6630fec7dE", "n::数"},
      {"_ZN56_$LT$n..Gr$uf6$$udf$e$LT$T$GT$$u20$as$u20$n..Ma$udf$$GT$9l$ue4$"
       "nge17h5d7f148747a2e2e2E",
       "<Größe<T> as Maß>::länge"},
      {"_RNvXCs5JNAybJ9MVI_1nINtB2_u9Gre_6ka8ihENtB2_u6Ma_hiau8lnge_loaB2_",
       "<Größe<u8> as Maß>::länge"},
      {"_ZN39_$LT$fn$LP$$RP$$u20$.$GT$$u20$$RF$T$GT$1f17h5d7f148747a2e2e2E", "<fn() -> &T>::f"},
      {"__solver_MOD_step", "solver::step"},
      {"__solver.impl_MOD_step.constprop.0", "solver::impl::step"},
      {"_QMsolverFstepPinner", "solver::step::inner"},
      {"_QPhelper", "helper"},
      {"_QQmain", "_QQmain"},
      {"_Z5twiceITkSt8integraliET_S0_", "twice<...>"},
      {"_Z3bigIiQgtstT_Li2EES0_S0_", "big<...>"},
      {"_ZN1SIiE1mITkSt8integraliEEiT_", "S<int>::m<...>"},
      {"_ZNKSt6ranges4lessclIRiS2_Q20totally_ordered_withIT_T0_EEEbOS3_OS4_",
       "std::ranges::less::operator()<...>"},
      {"_ZZ11abbreviatedITkSt8integraliEiT_ENKUlvE_clEv",
       "abbreviated<...>::{lambda#1}::operator()"},
      {"_ZNKSt6ranges5views9__adaptor13_RangeAdaptorINS0_7_FilterEEclIJZ4mainE3$_1EQ28__adaptor_"
       "partial_app_viableIT_DpTL0__EEEDaDpOT_",
       "std::ranges::views::__adaptor::_RangeAdaptor<...>::operator()<...>"},
      {"_ZN3BoxIZ5twiceITkSt8integraliET_S1_E5LocalE3getEv", "Box<...>::get"},
      {"_ZN3BoxIiEF4peekES0_Q8integralIT_E", "Box<int>::peek"},
      {"_Z5twiceITkSt8integrali", "_Z5twiceITkSt8integrali"},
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
