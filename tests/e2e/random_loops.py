"""Random loop nests in C, Fortran and Rust, for counting the lines of optimised code.

Control depends only on indexes and on a table that the optimiser cannot see. So a twin in Python,
which has the same control and no work, tells how often each line runs.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

SIZE = 64
KEYS = [(n * n * 7 + n * 3 + 1) % 11 for n in range(SIZE)]
SUFFIXES = (".c", ".f90", ".rs")

# Each form is in C, Fortran and Rust. {i} is the innermost index, {a} an array, {k} a constant.
WORK = {
    "store": ("a{a}[{i}] = b[{i}] * {k}.5 + b[{i} + 1];",
              "a({i},{a}) = b({i}) * {k}.5d0 + b({i}+1)",
              "a{a}[{i}] = b[{i}] * {k}.5 + b[{i} + 1];"),
    "stencil": ("a{a}[{i} + m] += b[{i} + n] + b[{i} + m] * (n * {k} + m);",
                "a({i}+m,{a}) = a({i}+m,{a}) + b({i}+n) + b({i}+m) * (n * {k} + m)",
                "a{a}[{i} + m] += b[{i} + n] + b[{i} + m] * (n * {k} + m) as f64;"),
    "recurrence": ("a{a}[{i} + 1] = a{a}[{i}] / {k}.25 + 1;",
                   "a({i}+1,{a}) = a({i},{a}) / {k}.25d0 + 1",
                   "a{a}[{i} + 1] = a{a}[{i}] / {k}.25 + 1.0;"),
    "sum": ("s += b[{i}] * {k}.5;", "s = s + b({i}) * {k}.5d0", "s += b[{i}] * {k}.5;"),
    "hash": ("t = (t * {k}1) ^ key[{i}];", "t = ieor(t * {k}1, key({i}))",
             "t = (t * {k}1) ^ key[{i}];"),
    "sunk": ("total += key[{i}] * {k};", "total = total + key({i}) * {k}",
             "TOTAL += key[{i}] * {k};"),
    "volatile": ("sink = {i} + {k};", "sink = {i} + {k}", "write_volatile(&mut SINK, {i} + {k});"),
    "call": ("opaque({i} + {k});", "call opaque({i} + {k})", "opaque({i} + {k});"),
    "inlined": ("t += helper({i}, key);", "t = t + helper({i})", "t += helper({i}, key);"),
}
CONTROL = {  # and in Python
    "for": ("for (int {v} = 0; {v} < {n}; {v}++) {{", "do {v} = 0, {n} - 1", "for {v} in 0..{n} {{",
            "for {v} in range({n}):"),
    "start": ("int {v} = {n};", "{v} = {n}", "let mut {v} = {n};", "{v} = {n}"),
    "while": ("while ({v} > 1) {{", "do while ({v} > 1)", "while {v} > 1 {{",
              "while hit(LINE) and {v} > 1:"),
    "step": ("{v} -= 1 + (key[{v}] & 1);", "{v} = {v} - 1 - iand(key({v}), 1)",
             "{v} -= 1 + (key[{v}] & 1);", "{v} -= 1 + (key[{v}] & 1)"),
    "if": ("if ({c}) {{", "if ({c}) then", "if {c} {{", "if {c}:"),
    "if both": ("if ({c} && {d}) {{", "if ({c} .and. {d}) then", "if {c} && {d} {{",
                "if {c} and {d}:"),
    "if either": ("if ({c} ||\n{d}) {{", "if ({c} .or. &\n{d}) then", "if {c} ||\n{d} {{",
                  "if {c} or {d}:"),
    "else": ("}} else {{", "else", "}} else {{", "else:"),
    "break": ("break;", "exit", "break;", "break"),
    "continue": ("continue;", "cycle", "continue;", "continue"),
    "cold": ("rare({i});", "call rare({i})", "rare({i});", "pass"),
    "end if": ("}}", "end if", "}}", ""),
    "end loop": ("}}", "end do", "}}", ""),
}
ARRAYS = 4
C_ARRAYS = ", ".join(f"a{n}[200]" for n in range(ARRAYS))
RUST_ARRAYS = ", ".join(f"a{n}: &mut [f64]" for n in range(ARRAYS))
KEY_LIST = ",".join(map(str, KEYS))
HEAD = (
    f"""double {C_ARRAYS}, b[200], result; unsigned total; volatile int sink, size = 37;
int keys[] = {{{KEY_LIST}}};
__attribute__((noinline)) void opaque(int x) {{ sink = x; }}
__attribute__((noinline, cold)) void rare(int x) {{ sink = -x; }}
static inline int helper(int x, const int* key) {{""",
    f"""module work
real(8) :: a(0:199,0:{ARRAYS}) = 0, b(0:199) = 1, result = 0; integer :: total = 0
integer, volatile :: sink, size = 37; integer :: key(0:{SIZE - 1}) = [{KEY_LIST}]
private helper; interface; subroutine opaque(x); integer, value :: x; end
subroutine rare(x); integer, value :: x; end; end interface; contains
integer function helper(x); integer, value :: x""",
    f"""#![allow(warnings)] use std::ptr::{{read_volatile, write_volatile}};
static mut SINK: usize = 0; static mut TOTAL: usize = 0;
static KEYS: [usize; {SIZE}] = [{KEY_LIST}];
#[inline(never)] fn hide<T>(x: T) -> T {{ unsafe {{ read_volatile(&x) }} }}
#[inline(never)] fn opaque(x: usize) {{ hide(x); }}
#[inline(never)] #[cold] fn rare(x: usize) {{ hide(x + 1); }}
#[inline] fn helper(x: usize, key: &[usize]) -> usize {{""")
HELPER = [
    ("if (key[x] == 4)", "if (key(x) == 4) then", "if key[x] == 4 {"),
    ("opaque(x);", "call opaque(x)", "opaque(x); }"),
    ("return key[x + 1] * x; }", "end if; helper = key(x + 1) * x; end", "key[x + 1] * x }"),
]
OPEN = ("__attribute__((noinline)) void f{f}(int n, int m, const int* key) {{\n"
        "double s = 0; unsigned t = 0;",
        "subroutine f{f}(n, m); integer :: t; real(8) :: s\ns = 0; t = 0",
        f"#[inline(never)] unsafe fn f{{f}}(n: usize, m: usize, key: &[usize], b: &[f64], "
        f"{RUST_ARRAYS}) {{{{\nlet mut s = 0.0; let mut t = 0;")
CLOSE = ("result += s + t; }", "result = result + s + t; end subroutine", "hide((s, t)); }")
MAIN = ("int main(void) {{ for (int r = 0; r < size - 34; r++) {{\n{calls}\n}} return 0; }}",
        "end module\n"
        "subroutine opaque(x); use work, only: sink; integer, value :: x; sink = x; end\n"
        "subroutine rare(x); use work, only: sink; integer, value :: x; sink = -x; end\n"
        "use work; do ir = 0, size - 35\n{calls}\nend do; end",
        "fn main() {{ for r in 0..hide(3) {{ unsafe {{\n{calls}\n}} }} }}")
CALL = ("f{f}(size - r, size - 32 + r, keys);", "call f{f}(size - ir, size - 32 + ir)",
        "f{f}(hide(37 - r), hide(5 + r), hide(&KEYS), hide(&[1.0; 200]), "
        + "hide(&mut [0.0; 200]), " * ARRAYS + ");")


@dataclass
class Program:
    text: str = ""
    counts: Counter = field(default_factory=Counter)  # by line
    forms: dict = field(default_factory=dict)  # of the lines whose counts are known


class LoopGenerator:
    def __init__(self, seed, suffix):
        self.random = random.Random(seed)
        self.language = SUFFIXES.index(suffix)
        self.lines = []
        self.twin = []
        self.forms = {}
        self.indent = 0
        self.names = 0

    def add_text(self, forms, **values):
        text = forms[self.language]
        self.lines += (text.format(**values) if values else text).split("\n")

    def add(self, form, **values):
        number = len(self.lines) + 1
        forms = WORK.get(form) or CONTROL[form]
        python = "helper({i})" if form == "inlined" else forms[3] if form in CONTROL else "pass"
        own = {name: value.replace("[", "(").replace("]", ")") if self.language == 1 else value
               for name, value in values.items()}
        self.add_text(forms, **own, unused=0)
        self.indent -= form in ("else", "end if", "end loop")
        if form not in ("else", "end if", "end loop"):
            self.forms[number] = form
        if form not in ("else", "end if", "end loop", "while"):
            self.twin.append(" " * self.indent + f"hit({number})")
        self.twin.append(" " * self.indent + python.format(**values).replace("LINE", str(number)))
        self.indent += python.endswith(":")

    def test(self, index):
        k = self.random.randint(2, 9)
        return self.random.choice([f"key[{index}] > {k}", f"key[{index} + {k}] < {k}",
                                   f"key[{index} + {k}] < m", f"key[{index} + 1] > {k}",
                                   f"m > {self.random.randint(5, 6)}"])

    def block(self, depth, index):
        for _ in range(self.random.choice([1, 1, 2, 3])):
            self.statement(depth, index)

    def statement(self, depth, index):
        choice = self.random.choice(
            ["work"] * 5 + (["loop", "loop", "if", "if", "leave", "cold"] if depth else []))
        if choice == "work":
            self.add(self.random.choice(list(WORK)), i=index, a=str(self.random.randrange(ARRAYS)),
                     k=str(len(self.lines)))
        elif choice == "loop":
            self.loop(depth - 1, index)
        elif choice == "if":
            self.add(self.random.choice(["if", "if", "if both", "if either"]),
                     c=self.test(index), d=self.test(f"{index} + 2"))
            self.block(depth - 1, index)
            if self.random.randrange(2):
                self.add("else")
                self.block(depth - 1, index)
            self.add("end if")
        else:
            offset, rare_key = self.random.randrange(20), self.random.choice([0, 3])
            self.add("if", c=f"key[{index} + {offset}] == {rare_key}")
            form = "cold" if choice == "cold" else self.random.choice(["break", "continue"])
            self.add(form, i=index)
            self.add("end if")

    def loop(self, depth, outer):
        self.names += 1
        index = f"i{self.names}"
        bound = self.random.choice(["n", "n", "m", outer, outer, "4", "24"])
        if self.random.randrange(4):
            self.add("for", v=index, n=bound)
        else:
            self.add("start", v=index, n=bound)
            self.add("while", v=index)
            self.add("step", v=index)
        self.block(depth, index)
        self.add("end loop")

    def program(self, functions):
        self.add_text(HEAD)
        first = len(self.lines) + 1
        for forms, form in zip(HELPER, ("inlined if", "inlined call", "inlined result")):
            self.forms[len(self.lines) + 1] = form
            self.add_text(forms)
        self.twin.append(
            f"def helper(x): hit({first}); key[x] == 4 and hit({first + 1}); hit({first + 2})")
        for function in range(functions):
            self.add_text(OPEN, f=function)
            self.twin.append("for n, m in (37, 5), (36, 6), (35, 7):")
            self.indent = 1
            self.loop(self.random.choice([0, 1, 2, 2]), "n")
            self.add_text(CLOSE)
        calls = "\n".join(CALL[self.language].format(f=n) for n in range(functions))
        self.add_text(MAIN, calls=calls)
        counts = Counter()
        exec("\n".join(self.twin), {"key": KEYS, "hit": lambda line: not counts.update([line])})
        return Program("\n".join(self.lines) + "\n", counts, self.forms)


def random_loops(seed, suffix, functions=12):
    return LoopGenerator(seed, suffix).program(functions)
