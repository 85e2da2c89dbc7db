"""Random structured programs whose line counts are known by construction.

A line's first part carries a mark: "@" before an expression, "$" before a statement. The plain
program drops the marks. Its twin counts them, and prints what the listing must say.
"""

import random
import re

PRELUDE = """\
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static unsigned seed = 1; static int g, fuel = 3000; static jmp_buf out; static long hits[9999];
static int roll(int n) { seed = seed * 1103515245 + 12345; return (seed >> 16) % n; }
static int add(int a, int b) { return (a + b) % 7; }
static void show(void) {
  for (int i = 0; i < 9999; i++) if (hits[i]) printf("%d %ld\\n", i, hits[i]);
}
#ifdef __cplusplus
struct Guard { int n; Guard(int m) : n(m) {} ~Guard() { g += n; } operator int() { return n; } };
#endif
"""


class Generator:
    def __init__(self, seed, is_cxx):
        self.random = random.Random(seed)
        self.is_cxx = is_cxx
        self.names = 0
        self.function = 0
        self.returns = ""

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def test(self):
        return self.random.choice(
            ["roll(2)", "roll(3) == 0", "g % 3", "!roll(4)", "x > 1", "x < 3", "d > 1.5", "x != 2"])

    def condition(self):
        a, b, c = self.test(), self.test(), self.test()
        if len({a, b, c}) < 3 or sum("x" in test for test in (a, b, c)) > 1:
            return a
        return self.random.choice([
            a, a, a, f"{a} && {b}", f"{a} || {b}", f"{a} &&\n@{b})", f"{a}\n|| @{b})",
            f"({a} || {b}) &&\n@{c})", f"{a} ||\n@{b}) ||\n@{c})"]).replace("@", "(@")

    def simple(self):
        choices = ["$g++;", "$x = roll(5);", "$g = add(g, x);", "$d = roll(4); g++;",
                   f"$g += {self.test()} ? 1 : roll(3);", "$g = add(x,\n(@roll(4)));",
                   f"$x = {self.test()} ?\n(@roll(3)) :\n(@roll(5));"]
        if self.function:
            choices += [f"$if (fuel-- > 0) f{self.random.randrange(self.function)}(x);"] * 2
        return self.random.choice(choices)

    def leave(self, exits):
        choices = exits * 3 + [f"return{self.returns};", "goto done;"]
        choices.append("throw 1;" if self.is_cxx else "longjmp(out, 1);")
        return self.random.choice(choices)

    def handler(self, body):
        return body()

    def block(self, depth, exits):
        count = self.random.randint(1, 3)
        return "\n".join(self.statement(depth - 1, exits) for _ in range(count))

    def statement(self, depth, exits):
        def body():
            return self.block(depth, exits)

        def loop_body():
            return self.block(depth, ["break;", "continue;"])

        v, condition = self.name(), self.condition()
        forms = [
            self.simple,
            self.simple,
            lambda: f"if (@{condition})\n${self.leave(exits)}",
            lambda: f"if (@{condition}) {{\n{self.simple()}\n${self.leave(exits)}\n}}",
            lambda: f"$if ({self.test()}) {self.leave(exits)}",
            lambda: "while (@roll(3)) g++;",
            lambda: f"$for (int {v} = 0; {v} < 3; {v}++) g++;",
        ]
        nested = [
            lambda: f"if (@{condition}) {{\n{body()}\n}}",
            lambda: f"if (@{condition}) {{\n{body()}\n}} else {{\n{body()}\n}}",
            lambda: f"if (@{condition}) {{\n{body()}\n}} else if (@roll(2)) {{\n{body()}\n}}",
            lambda: f"$for (int {v} = 0; {v} < 3; {v}++) {{\n{loop_body()}\n}}",
            lambda: f"$for (int {v} = 0;\n@{v} < 3;\n@{v}++) {{\n{loop_body()}\n}}",
            lambda: f"for (; @roll(3); g++) {{\n{loop_body()}\n}}",
            lambda: f"while (@roll(3) && ({condition})) {{\n{loop_body()}\n}}",
            lambda: f"do {{\n{loop_body()}\n}} while (@roll(2));",
            lambda: f"for (;;) {{\nif (@!roll(3))\n$break;\n{loop_body()}\n}}",
            lambda: f"while (1) {{\n{self.block(depth, [])}\nif (@roll(2))\n$break;\n}}",
            lambda: f"for (;;) {{\n{self.simple()}\n"
                    f"if (@!roll(3) || ({condition})) {{\n$break;\n}}\n}}",
            lambda: f"if (@{condition}) {{\n{body()}\n${self.leave(exits)}\n}}",
            lambda: f"while (@1) {{\n{self.simple()}\nif (@roll(2))\n$break;\n{loop_body()}\n}}",
            lambda: self.switch(depth, exits),
        ]
        if self.is_cxx:
            nested += [
                lambda: f"{{\n$Guard {v}(2);\n{body()}\n}}",
                lambda: f"try {{\n{body()}\n}} catch (int) {{\n{self.handler(body)}\n}}",
                lambda: f"$for (int {v} : list) {{\n{loop_body()}\n}}",
                lambda: f"$if (Guard(roll(2))) {{\n{body()}\n}}",
                lambda: f"{{\n$auto {v} = [&](int n) {{\n$return g + n;\n}};\n$x = {v}(1) % 4;\n}}",
            ]
        return self.random.choice(forms + (nested if depth > 0 else []))()

    def switch(self, depth, exits):
        exits = sorted({"break;", *exits})
        text = "switch (@roll(8)) {\n"
        labels = [f"case {n}" for n in range(self.random.choice([2, 6]))] + ["default"]
        for label in labels:
            text += self.random.choice([
                f"{label}: $g++; break;\n",
                f"{label}:\n{self.block(depth - 1, exits)}\n$break;\n",
                f"{label}:\n{self.simple()}\n"])
        return text + "}"

    def program(self, functions):
        text = PRELUDE + "static int list[] = {1, 2, 3};\n"
        for self.function in range(functions):
            self.returns = self.random.choice(["", " x"])
            inline = self.random.choice(["", "", "inline __attribute__((always_inline)) "])
            text += f"static {inline if self.is_cxx else ''}"
            text += f"{'int' if self.returns else 'void'} f{self.function}(int x)\n"
            text += f"{{ $\n$double d = x;\n{{\n{self.block(4, [])}\n}}\n"
            text += f"done:\n$g++;\n{'$return g;' if self.returns else ''}\n}}\n"
        calls = "".join(f"$f{n}(roll(4));\n" for n in range(functions))
        text += "int main(void) {\natexit(show);\nfor (volatile int i = 0; i < 40; i++) {\n"
        if self.is_cxx:
            calls = "".join(f"try {{\n{call}\n}} catch (...) {{}}\n" for call in calls.split())
        else:
            calls = "".join(f"if (!setjmp(out))\n{call}\n" for call in calls.split())
        return text + calls + "}\n$exit(0);\n}\n"


COROUTINE_PRELUDE = """\
#include <coroutine>
struct Maybe : std::suspend_always {
  bool await_ready() const noexcept { return seed & 1 << 20; }
  int await_resume() const noexcept { return g % 5; }
};
template <typename Start> struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    Start initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int) { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
template <typename T> void drive(T task) {
  for (int turns = roll(40); turns > 0 && !task.handle.done(); turns--) task.handle.resume();
  task.handle.destroy();
}
"""


class CoroutineGenerator(Generator):
    """Its functions are coroutines, some of which are destroyed while suspended."""

    in_handler = False

    def simple(self):
        if self.in_handler or self.random.randrange(2):
            return re.sub(r"(f\d\(x\))", r"drive(\1)", super().simple())
        return self.random.choice([
            "$co_yield x;", "$co_yield roll(3);", "$co_await Maybe{};", "$x = co_await Maybe{};",
            "$if (roll(2)) co_yield g;", "$co_await std::suspend_never{};"])

    def handler(self, body):
        was_in_handler, self.in_handler = self.in_handler, True
        text = body()
        self.in_handler = was_in_handler
        return text

    def leave(self, exits):
        return super().leave(exits).replace("return", "co_return")

    def program(self, functions):
        text = PRELUDE + COROUTINE_PRELUDE + "static int list[] = {1, 2, 3};\n"
        for self.function in range(functions):
            start = self.random.choice(["always", "never"])
            text += f"Task<std::suspend_{start}> f{self.function}(int x) {{\n$double d = x;\n"
            text += f"{{\n{self.block(3, [])}\n}}\ndone:\n$co_yield g;\n$g++;\n}}\n"
        calls = "".join(f"$drive(f{n}(roll(4)));\n" for n in range(functions))
        return text + f"int main() {{\nfor (int i = 0; i < 40; i++) {{\n{calls}}}\nshow();\n}}\n"


def random_program(seed, is_cxx, functions=6, generator=Generator):
    """Return the program, its twin and the numbers of the marked lines."""
    lines = generator(seed, is_cxx).program(functions).split("\n")
    twin = [
        line.replace("@", f"hits[{number}]++, ")
        .replace("$", f"hits[{number}]++;" if re.search(r"\$(Guard|auto|double|$)", line)
                 else f"if (hits[{number}]++, 0) {{}} else ")
        for number, line in enumerate(lines, 1)]
    marked = [number for number, line in enumerate(lines, 1) if re.search("[@$]", line)]
    return re.sub("[@$]", "", "\n".join(lines)), "\n".join(twin), marked


FORTRAN_PRELUDE = """\
module state
integer :: seed = 1, g = 0, fuel = 2000, hits(9999) = 0, table(4) = 0
contains
integer function roll(n)
seed = mod(seed * 75 + 74, 65537)
roll = mod(seed / 8, n)
end function
logical function hit(n)
hits(n) = hits(n) + 1
hit = .true.
end function
subroutine show()
do n = 1, 9999
if (hits(n) > 0) print *, n, hits(n)
end do
end subroutine
end module
"""


class FortranGenerator(Generator):
    def test(self):
        return self.random.choice(["roll(2) == 0", "roll(3) > 0", "x > 1", "x /= 2 .and. g > 3"])

    def statement(self, depth, exits):
        def body():
            return self.block(depth, exits)

        def loop_body():
            return self.block(depth, ["exit", "cycle"])

        def cases():
            labels = [f"({n})" for n in range(self.random.choice([1, 2, 6]))]
            labels += self.random.choice([[], ["default"]])
            return "".join(f"case {label}\n{body()}\n" for label in labels)

        leave = self.random.choice(exits * 2 + ["return"])
        forms = [
            lambda: "$g = mod(g + x, 9)",
            lambda: "$x = roll(5)",
            lambda: "$table = table + x",
            lambda: f"$if (fuel > 0) call f{self.random.randint(0, self.function)}(roll(4))",
            lambda: f"$if ({self.test()}) {leave}",
            lambda: f"$if ({self.test()}) then\n$g = g + 1\n${leave}\nend if",
            lambda: f"$if ({self.test()}) then\n${leave}\nend if",
        ]
        nested = [
            lambda: f"$if ({self.test()}) then\n{body()}\nelse\n{body()}\nend if",
            lambda: f"$if (x > 2) then\n{body()}\nelse if (@(roll(2) == 0)) then\n{body()}\nend if",
            lambda: f"$if ({self.test()}) then\n{body()}\n${leave}\nend if",
            lambda: f"$do i{depth} = 1, roll(4)\n{loop_body()}\nend do",
            lambda: f"do while (@(roll(3) > 0))\n{loop_body()}\nend do",
            lambda: f"do\n$if (roll(3) == 0) exit\n{loop_body()}\nend do",
            lambda: f"$select case ({self.random.choice(['x', 'roll(7)'])})\n{cases()}end select",
        ]
        return self.random.choice(forms + (nested if depth > 0 else []))()

    def program(self, functions):
        text = FORTRAN_PRELUDE
        for self.function in range(functions):
            text += f"recursive subroutine f{self.function}(n)\nuse state\ninteger x\n$x = n\n"
            text += f"$fuel = fuel - 1\n{self.block(4, [])}\nend subroutine\n"
        calls = "".join(f"$fuel = 9\n$call f{n}(roll(4))\n" for n in range(functions))
        return text + f"program p\nuse state\ndo i = 1, 40\n{calls}end do\ncall show()\nend\n"


def random_fortran_program(seed, functions=6):
    """As random_program."""
    lines = FortranGenerator(seed, False).program(functions).split("\n")
    twin = [
        re.sub(r"@(\(.*\))\)", rf"merge(\1, .false., hit({number})))", line)
        .replace("$", f"hits({number}) = hits({number}) + 1; ")
        for number, line in enumerate(lines, 1)]
    marked = [number for number, line in enumerate(lines, 1) if re.search("[@$]", line)]
    return re.sub("[@$]", "", "\n".join(lines)), "\n".join(twin), marked
