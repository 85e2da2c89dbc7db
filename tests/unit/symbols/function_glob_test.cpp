#include "symbols/function_glob.h"

#include <gtest/gtest.h>

#include "symbols/demangle.h"

namespace tally {
namespace {

struct GlobCase {
  std::string symbol;
  std::vector<std::string> matching;
  std::vector<std::string> others;
};

// Collectors see a symbol, and the reading commands a function. Both must give the same answer.
TEST(FunctionGlob, MeansTheSameForASymbolAndItsFunction) {
  const GlobCase cases[] = {
      {"_ZN2ns5StackIiE4pushEi",
       {"push", "pu*", "Stack::push", "Stack<int>::push", "ns::Stack::push", "push(int)",
        "ns::Stack<int>::push(int)", "_ZN2ns5StackIiE4pushEi", "ns::*", "Stack::*", "*us?"},
       {"ush", "Stack", "ns", "ns::push", "push(long)", "Stack<long>::push", "int", ""}},
      {"_ZN2ns4workIlEET_S1_", {"work", "work<long>", "ns::work"}, {"long", "work<int>"}},
      {"_ZN12_GLOBAL__N_14Heap3popB5cxx11Ev", {"pop", "Heap::pop"}, {"cxx11"}},
      {"_ZNK3app3KeyltERKS0_", {"operator<", "Key::operator<"}, {"operator", "Key"}},
      {"_ZN3app4TaskclEv", {"operator()", "Task::operator()"}, {"operator"}},
      {"_ZNSs6appendEPKc", {"append", "string::append"}, {}},
      {"_Z3useN2ns4workE", {"use"}, {"work", "work*"}},
      {"parse.part.0", {"parse", "parse.part.0"}, {"0", "part"}},
      {"_Z4workv.cold", {"work"}, {"cold"}},
      {"memcpy@@GLIBC_2.14", {"memcpy"}, {"14"}},
      {"strlen@plt", {"strlen@plt", "strlen*"}, {"strlen"}},
      {"main.(*Tree).Insert", {"Insert", "main.*", "(*Tree).Insert"}, {"main"}},
      {"main.coldStart", {"coldStart"}, {"main"}},
      {"__physics_MOD_step", {"step", "physics::step"}, {"physics"}},
      {"_ZN1w5count17h0123456789abcdefE", {"count", "w::count"}, {"w"}},
  };
  for (const auto& [symbol, matching, others] : cases) {
    for (const bool is_expected : {true, false}) {
      for (const std::string& text : is_expected ? matching : others) {
        const FunctionGlob glob(text);
        EXPECT_EQ(glob.matches_symbol(symbol), is_expected) << text << " " << symbol;
        EXPECT_EQ(glob.matches({short_name(symbol), symbol}), is_expected) << text << " " << symbol;
      }
    }
  }
}

TEST(FunctionGlob, MatchesNamesOfOtherTools) {
  EXPECT_TRUE(FunctionGlob("work").matches({"ns::work(std::vector<int> const&) const"}));
  EXPECT_TRUE(FunctionGlob("work").matches({"work (app.py:12)"}));
  EXPECT_TRUE(FunctionGlob("fmt").matches({"<app::Key as core::fmt::Debug>::fmt"}));
  EXPECT_FALSE(FunctionGlob("so*").matches({"libc.so.6+0x1234"}));
}

}  // namespace
}  // namespace tally
