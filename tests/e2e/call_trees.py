"""Random C++ programs whose call stacks are known by construction.

All the work is done by spin, whose cost is known. The generator runs each program itself, and adds
up what spin costs under each stack.
"""

import collections
import random

PRELUDE = r"""
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#define KEPT extern "C" __attribute__((noipa))
extern "C" void spin(long rounds), move_stack(), on_own_stack(void (*)());
extern "C" { alignas(16) char stacks[2][1 << 18], *stack_top, *first_stack; }
asm(R"(
.intel_syntax noprefix
.macro function name
  .globl \name; .type \name, @function; \name:
.endm
function spin; dec rdi; jnz spin; ret; .size spin, . - spin
function on_own_stack
  push rbx; mov [rip + first_stack], rsp; lea rsp, [rip + stacks + (1 << 18)]
  mov [rip + stack_top], rsp; call rdi; mov rsp, [rip + first_stack]; pop rbx; ret
.size on_own_stack, . - on_own_stack
function move_stack  # copies the stack to the other buffer, and returns there
  mov rcx, [rip + stack_top]; lea rax, [rip + stacks + (1 << 18)]; lea rdx, [rax + (1 << 18)]
  cmp rcx, rax; cmove rax, rdx; mov [rip + stack_top], rax
  sub rcx, rsp; sub rax, rcx; mov rdi, rax; mov rsi, rsp; rep movsb
  mov rsp, rax; pop rcx; jmp rcx
.size move_stack, . - move_stack
.att_syntax)");
static volatile int sink, catchers;
static jmp_buf places[99];
static ucontext_t resumer, contexts[2];
static int running = -1;
typedef void (*Function)(int);
KEPT Function hidden(Function function) { return function; }
KEPT void yield() { if (running >= 0) swapcontext(&contexts[running], &resumer); sink = 0; }
KEPT void resume(int n) {
  if (running < 0) running = n, swapcontext(&resumer, &contexts[n]), running = -1;
}
"""
FUNCTIONS, DEPTH, ROUNDS = 7, 2, 12
FEATURES = {
    "calls": [],
    "exceptions": ["catch", "throw"],
    "longjmp": ["setjmp", "longjmp"],
    "switched stacks": ["yield", "resume"],
    "moved stacks": ["move"],
}


class Unwound(Exception):
    pass


class CallTree:
    """A program has functions f0, f1 and so on. Each is a list of steps: a kind and a number."""

    def __init__(self, seed, feature):
        self.pick = random.Random(f"{seed} {feature}")
        self.feature = feature
        self.functions = [self.body(index) for index in range(FUNCTIONS)]
        self.costs, self.calls = collections.Counter(), collections.Counter()
        self.catchers, self.is_in_coroutine = 0, False
        self.coroutines = [self.coroutine(n) for n in range(2)]
        for _ in range(ROUNDS):
            assert not list(self.call(0, DEPTH, ("start",)))

    def body(self, index):
        later = range(index + 1, FUNCTIONS)
        kinds = ["spin", "recurse", *FEATURES[self.feature] * 2] + ["call", "pointer"] * bool(later)
        steps = [("spin", index + 1)]
        for kind in self.pick.choices(kinds, k=3):
            if kind in ("call", "pointer", "catch", "setjmp"):
                steps += [(kind, self.pick.choice(later))] if later else []
            else:
                steps.append((kind, self.pick.randrange(2 if kind == "resume" else FUNCTIONS)))
        self.pick.shuffle(steps)
        return steps + ([("tail", self.pick.choice(later))] if later else [])

    def source(self):
        text = PRELUDE + "".join(f"KEPT void f{n}(int);\n" for n in range(FUNCTIONS))
        for index, steps in enumerate(self.functions):
            lines = [self.statement(kind, n) for kind, n in steps]
            ending = [] if steps[-1][0] == "tail" else ["sink = 0;"]
            text += "\n".join([f"KEPT void f{index}(int depth) {{", *lines, *ending, "}\n"])
        first = "on_own_stack(start)" if self.feature == "moved stacks" else "start()"
        return text + f"""
KEPT void coroutine(int n) {{ for (;;) f{FUNCTIONS - 3}(n), yield(); }}
KEPT void start() {{ f0({DEPTH}); sink = 0; }}
int main() {{
  for (int n = 0; n < 2; n++) {{
    getcontext(&contexts[n]);
    contexts[n].uc_stack = {{stacks[n], 0, sizeof stacks[n]}};
    makecontext(&contexts[n], (void (*)())coroutine, 1, n);
  }}
  for (int round = 0; round < {ROUNDS}; round++) {first};
}}
"""

    @staticmethod
    def statement(kind, n):
        return {
            "spin": f"spin({n + 1});",
            "call": f"f{n}(depth);",
            "tail": f"return f{n}(depth);",
            "pointer": f"hidden(f{n})(depth);",
            "recurse": f"if (depth > 0) f{n}(depth - 1), sink = 0;",
            "catch": f"catchers += 1; try {{ f{n}(depth); }} catch (int) {{}} catchers -= 1;",
            "throw": "if (catchers > 0) throw 1;",
            "setjmp": f"catchers += 1; if (!setjmp(places[catchers])) f{n}(depth); catchers -= 1;",
            "longjmp": "if (catchers > 0) longjmp(places[catchers], 1);",
            "yield": "yield();",
            "resume": f"resume({n});",
            "move": "move_stack();",
        }[kind]

    def coroutine(self, n):
        while True:
            yield from self.call(FUNCTIONS - 3, n, ("coroutine",))
            yield

    def call(self, index, depth, callers):
        """Run a function. It yields whenever its coroutine does."""
        stack = (*callers, f"f{index}")
        self.calls[stack[-1]] += 1
        for kind, n in self.functions[index]:
            if kind == "spin":
                self.costs[";".join(stack)] += 2 * (n + 1) + 1
            elif kind in ("call", "tail", "pointer") or (kind == "recurse" and depth > 0):
                yield from self.call(n, depth - (kind == "recurse"), stack)
            elif kind in ("catch", "setjmp"):
                self.catchers += 1
                try:
                    yield from self.call(n, depth, stack)
                except Unwound:
                    pass
                self.catchers -= 1
            elif kind in ("throw", "longjmp") and self.catchers > 0:
                raise Unwound
            elif kind == "yield" and self.is_in_coroutine:
                yield
            elif kind == "resume" and not self.is_in_coroutine:
                self.is_in_coroutine = True
                next(self.coroutines[n])
                self.is_in_coroutine = False
