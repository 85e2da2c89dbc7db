"""Who is charged with what: calls, stacks and inclusive costs against what is known of them."""

import collections
import re
from pathlib import Path

import pytest
from call_trees import FEATURES, CallTree
from counting import calls, cost, count, counts_per_instruction, known_costs
from harness import build, report, run, tally


def compiled(name, text, *flags):
    Path(name).write_text(text)
    return build(name, *flags)


def folded():
    lines = tally("export", "--format", "folded", "p.tally").stdout.splitlines()
    return {stack: int(n) for stack, n in (line.rsplit(" ", 1) for line in lines)}


def shared_figures(profile):
    return {
        (row["name"], row["module"], row["symbol"]): (
            row["calls"], row["self"]["instructions"], row["inclusive"]["instructions"])
        for row in profile["functions"]
    }


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("seed", range(2))
def test_generated_call_trees(seed, feature):
    tree = CallTree(seed, feature)
    program = compiled("tree.cc", tree.source(), "-O2", "-w")
    hot = ["--repeatable", "--hot-after", "2" if seed else "8"]
    profile = count(program, options=[*hot, "--stacks"])
    spun = collections.Counter()
    for stack, instructions in folded().items():
        *callers, leaf = stack.split(";")
        if leaf == "spin":
            own = [name for name in callers if re.fullmatch(r"f\d|start|coroutine", name)]
            spun[";".join(own)] += instructions
    assert spun == tree.costs
    assert {name: calls(profile, name) for name in tree.calls} == tree.calls
    for mode in ["count", "sim"]:
        assert shared_figures(count(program, mode=mode, options=hot)) == shared_figures(profile)


@pytest.mark.parametrize(
    "command", ["sqlite3 :memory: select(hex(zeroblob(99)))", "xz -T1 -c /bin/ls"]
)
def test_all_modes_agree_on_a_real_program(command):
    figures = []
    for mode, *options in map(str.split, ["count", "count --stacks", "sim", "sim --stacks"]):
        profile = count(*command.split(), mode=mode, options=["--repeatable", *options])
        figures.append((shared_figures(profile), counts_per_instruction()))
    assert all(each == figures[0] for each in figures)


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_a_call_is_charged_to_its_own_line(options):
    source = """volatile long sink;
        __attribute__((noipa)) void spin(long n) { while (n--) sink++; }
        int main(void) {
          spin(100000);
          spin(900000);
          return 0;
        }"""
    whole = cost(count(compiled("p.c", source, "-O1", "-g"), options=options), "main")
    lines = report("--by", "line", "p.tally")["lines"]
    shares = {row["line"]: round(row["inclusive"]["instructions"] / whole, 2)
              for row in lines if (row["file"] or "").endswith("/p.c")}
    assert [shares[line] for line in (3, 4, 5)] == [0, 0.1, 0.9]


@pytest.mark.parametrize("flags", ["-z now", "-z lazy", "-z lazy -fcf-protection -z ibtplt"])
@pytest.mark.parametrize("call", ["sink = labs(i);", "sink = by_tail_call(i);"])
def test_a_plt_stub_is_a_callee_of_its_caller(flags, call):
    source = f"""#include <stdlib.h>
        volatile long sink;
        __attribute__((noipa)) long by_tail_call(long i) {{ return labs(i); }}
        __attribute__((noipa)) void work(void) {{ for (long i = 0; i < 9000; i++) {call} }}
        int main(void) {{ work(); return 0; }}"""
    program = compiled("p.c", source, "-O2", "-fno-builtin", *flags.split())
    profile = count(program, options=["--stacks"])
    below = {stack: n for stack, n in folded().items() if ";work" in stack}
    (stub,) = [n for stack, n in below.items() if stack.endswith(";labs@plt")]
    assert stub == cost(profile, "labs@plt", "self") >= 9000
    assert (calls(profile, "labs"), calls(profile, "labs@plt")) == (9000, 0)
    assert sum(below.values()) == cost(profile, "work") == cost(count(program), "work")


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_an_endless_chain_of_tail_calls_keeps_each_function_open(options):
    source = """long odd(long n);
        __attribute__((noipa)) long even(long n) { return n == 0 ? 1 : odd(n - 1); }
        __attribute__((noipa)) long odd(long n) { return n == 0 ? 0 : even(n - 1); }
        int main(void) { return even(100001); }"""
    profile = count(compiled("p.c", source, "-O2"), options=options)
    first_round = cost(profile, "even", "self") // calls(profile, "even")
    assert calls(profile, "even") == calls(profile, "odd") == 50001
    assert cost(profile, "odd") == cost(profile, "even") - first_round
    assert max(stack.count("odd") for stack in folded()) == 1


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_code_that_is_entered_without_a_call_has_a_caller(options):
    source = r"""asm(".macro function name\n .type \\name, @function; \\name:\n .endm\n"
        "function runs_on; nop; .size runs_on, . - runs_on\n"
        "function shared; nop; middle: nop; nop; ret; .size shared, . - shared\n"
        "function jumps_in; jmp middle; .size jumps_in, . - jumps_in");
        void runs_on(void), jumps_in(void);
        int main(void) { for (int i = 0; i < 5000; i++) runs_on(), jumps_in(); }"""
    profile = count(compiled("p.c", source, "-O1"), options=options)
    assert [cost(profile, name) // 5000 for name in ["runs_on", "jumps_in", "shared"]] == [5, 4, 7]
    assert calls(profile, "shared") == 0


@pytest.mark.parametrize("options", [[], ["--stacks"]])
@pytest.mark.parametrize("rounds", [1, 50000])
def test_a_jump_back_into_a_running_function_closes_a_cycle(options, rounds):
    """As in glibc's memset for AVX-512."""
    source = r"""asm(".macro function name\n .type \\name, @function; \\name:\n .endm\n"
        "function lender; ret; lent: nop; jmp back; .size lender, . - lender\n"
        "function borrower; jmp lent; back: nop; nop; ret; .size borrower, . - borrower");
        void borrower(void);
        int main(void) { for (int i = 0; i < ROUNDS; i++) borrower(); }"""
    profile = count(compiled("p.c", source, "-O1", f"-DROUNDS={rounds}"), options=options)
    assert (cost(profile, "borrower"), calls(profile, "borrower")) == (6 * rounds, rounds)
    assert (cost(profile, "lender", "self"), calls(profile, "lender")) == (2 * rounds, 0)
    tally("check", "p.tally")


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_calls_that_a_signal_handler_injects_have_callers(options):
    """Go preempts and panics in this way, and may do one within the other."""
    source = """#define _GNU_SOURCE
        #include <signal.h>
        #include <ucontext.h>
        #define KEPT __attribute__((noipa)) void
        volatile long sink;
        void (*volatile injected)(void);
        KEPT inject(int number, siginfo_t* info, void* context) {
          greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
          *(greg_t*)(registers[REG_RSP] -= 8) = registers[REG_RIP];
          registers[REG_RIP] = (greg_t)injected;
        }
        KEPT trap(void) { asm("int3"); }
        KEPT second(void) { for (int i = 0; i < 1000; i++) sink++; }
        KEPT first(void) { injected = second; trap(); }
        int main(void) {
          struct sigaction action = {.sa_sigaction = inject, .sa_flags = SA_SIGINFO};
          sigaction(SIGTRAP, &action, 0);
          injected = first;
          trap();
        }"""
    profile = count(compiled("p.c", source, "-O1"), options=options)
    assert cost(profile, "main") > cost(profile, "first") > cost(profile, "second") > 3000
    assert calls(profile, "first") == calls(profile, "second") == 1
    if options:
        assert any(stack.endswith(";main;trap;first;trap;second") for stack in folded())
    tally("check", "p.tally")


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_goroutines_keep_their_callers_as_they_grow_and_switch(options):
    Path("p.go").write_text("""package main
        import "runtime"
        var sink int
        //go:noinline
        func leaf() int { s := 0; for i := 0; i < 20000; i++ { s += i * i % 7 }; return s }
        //go:noinline
        func deep(d int) int {
          var pad [64]int; pad[d%64] = d
          if d == 0 { return 0 }
          return deep(d-1) + pad[3]
        }
        //go:noinline
        func inner() { sink += deep(500); runtime.Gosched(); runtime.GC(); sink += leaf() }
        //go:noinline
        func outer(done chan bool) { for i := 0; i < 3; i++ { inner() }; done <- true }
        func main() {
          done := make(chan bool)
          for i := 0; i < 4; i++ { go outer(done) }
          for i := 0; i < 4; i++ { <-done }
        }""")
    run("go", "build", "-o", "p", "p.go")
    profile = count("./p", options=options)
    outer, inner, deep, leaf = (cost(profile, f"main.{n}") for n in "outer inner deep leaf".split())
    assert outer > inner > deep + leaf > 0
    assert calls(profile, "main.leaf") == 12
    if options:
        leaves = {stack: n for stack, n in folded().items() if ";main.leaf" in stack}
        assert all("main.outer;main.inner;main.leaf" in stack for stack in leaves)


@pytest.mark.parametrize("mode", ["count", "sim"])
def test_callers_are_known_when_counting_starts_deep_in_hot_code(mode):
    source = """#include <valgrind/callgrind.h>
        #define KEPT __attribute__((noipa)) void
        volatile long sink;
        KEPT work(void) { for (int i = 0; i < 1000; i++) sink++; }
        KEPT inner(int n) {
          if (n == 9000) {CALLGRIND_START_INSTRUMENTATION; work(); CALLGRIND_STOP_INSTRUMENTATION;}
        }
        KEPT by_tail_call(int n) { inner(n); }
        KEPT outer(int n, int depth) { depth ? outer(n, depth - 1) : by_tail_call(n); sink++; }
        int main(void) { for (int n = 0; n < 10000; n++) outer(n, 2); return 0; }"""
    program = compiled("p.c", source, "-O2")
    for options in [["--paused"], ["--paused", "--stacks"]]:
        profile = count(program, mode=mode, options=options)
        for event, total in profile["totals"].items():
            names = ["main", "outer", "by_tail_call", "inner"]
            assert {cost(profile, name, event=event) for name in names} == {total}
    ending = "main;outer;outer;outer;by_tail_call;inner;work"
    assert any(stack.endswith(ending) for stack in folded())


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_a_thread_that_is_ended_in_mid_run_obeys_the_laws(options):
    for _ in range(3):
        assert cost(count(known_costs(), "leave-thread-running", options=options), "spin") > 0
        tally("check", "p.tally")
