#include "engine/process/seccomp.h"

#include <algorithm>
#include <span>

#include "engine/switch.h"
#include "freestanding/sandbox.h"

namespace tally::engine {

// All of a thread's filters, newest first, each after an entry whose `k` is its length. They never
// change, so threads and processes share them.
struct Filters {
  static constexpr size_t capacity = 1 << 15;  // the kernel's limit

  std::atomic<recording::ExtentKind> kind;
  uint32_t extent;
  size_t size;
  sock_filter entries[capacity];
};

namespace {

using Filter = std::span<const sock_filter>;

// Stands for strict mode, which the kernel never hears of, since it would stop the engine.
const Filters* const strict_mode = pointer<Filters>(alignof(Filters));

// With this as its sixth argument, a call gets the verdict that is its first.
constexpr uint32_t verdict_mark = own_call_mark + 1;
constexpr uint16_t load_word = BPF_LD | BPF_W | BPF_ABS;
constexpr uint16_t jump_if_equal = BPF_JMP | BPF_JEQ | BPF_K;
constexpr uint32_t address_offset = offsetof(seccomp_data, instruction_pointer);

uint32_t calculate(unsigned operation, uint32_t left, uint32_t right) {
  switch (operation) {
    case BPF_ADD:
      return left + right;
    case BPF_SUB:
      return left - right;
    case BPF_MUL:
      return left * right;
    case BPF_DIV:
      return left / right;
    case BPF_OR:
      return left | right;
    case BPF_AND:
      return left & right;
    case BPF_XOR:
      return left ^ right;
    case BPF_LSH:
      return left << right % 32;
    case BPF_RSH:
      return left >> right % 32;
    default:
      return -left;
  }
}

uint32_t jump_distance(const sock_filter& jump, uint32_t left, uint32_t right) {
  switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
      return left == right ? jump.jt : jump.jf;
    case BPF_JGT:
      return left > right ? jump.jt : jump.jf;
    case BPF_JGE:
      return left >= right ? jump.jt : jump.jf;
    case BPF_JSET:
      return (left & right) != 0 ? jump.jt : jump.jf;
    default:
      return jump.k;
  }
}

// The kernel has checked the filter: it reads only what exists, and ends in a return.
uint32_t run_filter(const sock_filter* step, const seccomp_data& call) {
  uint32_t a = 0;
  uint32_t x = 0;
  uint32_t memory[BPF_MEMWORDS] = {};
  const auto load = [&] {
    uint32_t word = step->k;
    if (BPF_MODE(step->code) == BPF_MEM) word = memory[step->k];
    if (BPF_MODE(step->code) == BPF_LEN) word = sizeof call;
    if (BPF_MODE(step->code) == BPF_ABS)
      __builtin_memcpy(&word, pointer(address_of(&call) + step->k), sizeof word);
    return word;
  };
  for (;; ++step) {
    const uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
    switch (BPF_CLASS(step->code)) {
      case BPF_LD:
        a = load();
        break;
      case BPF_LDX:
        x = load();
        break;
      case BPF_ST:
        memory[step->k] = a;
        break;
      case BPF_STX:
        memory[step->k] = x;
        break;
      case BPF_ALU:
        if (BPF_OP(step->code) == BPF_DIV && operand == 0) return 0;
        a = calculate(BPF_OP(step->code), a, operand);
        break;
      case BPF_JMP:
        step += jump_distance(*step, a, operand);
        break;
      case BPF_RET:
        return BPF_RVAL(step->code) == BPF_A ? a : step->k;
      default:
        BPF_MISCOP(step->code) == BPF_TAX ? x = a : a = x;
    }
  }
}

// The lower, the stricter.
int32_t action_of(uint32_t verdict) {
  return static_cast<int32_t>(verdict & SECCOMP_RET_ACTION_FULL);
}

uint32_t strictest_verdict(const Filters& filters, const seccomp_data& call) {
  uint32_t strictest = SECCOMP_RET_ALLOW;
  for (size_t index = 0; index < filters.size; index += 1 + filters.entries[index].k) {
    const uint32_t verdict = run_filter(&filters.entries[index + 1], call);
    if (action_of(verdict) < action_of(strictest)) strictest = verdict;
  }
  return strictest;
}

std::optional<int64_t> judge(const Thread& thread, const Filters* filters, int64_t number,
                             const SyscallArguments& arguments) {
  if (filters == strict_mode) {
    if (number == SYS_read || number == SYS_write || number == SYS_exit ||
        number == SYS_rt_sigreturn)
      return std::nullopt;
    system_call(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    return system_call(SYS_getpid);  // for which the kernel ends the thread
  }
  seccomp_data call{static_cast<int>(number), processor::system_call_architecture, thread.pc};
  std::ranges::copy(arguments.values, call.args);
  const uint32_t verdict = strictest_verdict(*filters, call);
  switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
    // A tracer or supervisor hears of the call if the engine passes it on as it is.
    case SECCOMP_RET_TRACE:
    case SECCOMP_RET_USER_NOTIF:
      return std::nullopt;
    default:
      return pass_gate(number, {verdict, 0, 0, 0, 0, verdict_mark});
  }
}

// Writes what the kernel runs before the program's filter, and returns its end.
sock_filter* write_preamble(sock_filter* next, Filter filter) {
  const auto add = [&](std::initializer_list<sock_filter> steps) {
    next = std::ranges::copy(steps, next).out;
  };
  add({BPF_STMT(load_word, argument_offset(5)), BPF_JUMP(jump_if_equal, verdict_mark, 0, 2),
       BPF_STMT(load_word, argument_offset(0)), BPF_STMT(BPF_RET | BPF_A, 0)});
  // Calls that are passed on come from the gate, and such a filter would misjudge them.
  if (std::ranges::any_of(filter, [](const sock_filter& step) {
        return step.code == load_word && step.k / 8 == address_offset / 8;
      })) {
    const uint64_t gate = address_of(gate_return);
    add({BPF_STMT(load_word, address_offset),
         BPF_JUMP(jump_if_equal, static_cast<uint32_t>(gate), 0, 3),
         BPF_STMT(load_word, address_offset + 4),
         BPF_JUMP(jump_if_equal, static_cast<uint32_t>(gate >> 32), 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  }
  return std::ranges::copy(own_calls_pass, next).out;
}

Filters& map_filters(uint32_t extent) {
  auto* const filters = reinterpret_cast<Filters*>(map_extent(extent, sizeof(Filters)));
  if (filters == nullptr) die_for_want_of_addresses();
  return *filters;
}

const Filters* with_filter(Filter added, const Filters* earlier) {
  const uint32_t extent = claim_extent();
  Filters& filters = map_filters(extent);
  filters.entries[0].k = added.size();
  sock_filter* end = std::ranges::copy(added, filters.entries + 1).out;
  if (earlier != nullptr) end = std::copy_n(earlier->entries, earlier->size, end);
  filters.size = end - filters.entries;
  filters.extent = extent;
  filters.kind = recording::ExtentKind::filters;
  return &filters;
}

// Leaves a request that cannot be read to the kernel, which knows the right error.
std::optional<int64_t> add_filter(Thread& thread, int64_t number, SyscallArguments& arguments) {
  sock_fprog program{};
  auto* const copy = &thread.at<sock_filter>(thread_area::scratch);
  if (!read_program(program, arguments[2]) || program.len == 0 || program.len > BPF_MAXINSNS ||
      !copy_checked(copy, program.filter, program.len * sizeof *copy)) {
    return std::nullopt;
  }
  const Filter filter(copy, program.len);
  program.filter = copy + program.len;
  program.len =
      std::ranges::copy(filter, write_preamble(program.filter, filter)).out - program.filter;
  arguments[2] = address_of(&program);

  const EngineLock lock;
  const uint64_t flags = number == SYS_seccomp ? arguments[1] : 0;
  const int64_t result = arguments.call(number);
  // A positive result is a descriptor, or else the thread that could not be synchronised.
  if (result < 0 || (result > 0 && (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) == 0)) return result;
  thread.filters = with_filter(filter, thread.filters);
  if ((flags & SECCOMP_FILTER_FLAG_TSYNC) == 0 || thread.is_freed_by_parent) return result;
  for (Thread* other = first_thread(); other != nullptr; other = other->next) {
    if (!other->is_freed_by_parent) other->filters = thread.filters.load();
  }
  return result;
}

}  // namespace

std::optional<int64_t> apply_seccomp(Thread& thread, int64_t number, SyscallArguments& arguments) {
  if (const Filters* filters = thread.filters) {
    if (const auto result = judge(thread, filters, number, arguments)) return result;
  }
  const Sandbox sandbox = sandbox_requested(number, arguments[0], arguments[1], arguments[2]);
  if (sandbox == Sandbox::filter) return add_filter(thread, number, arguments);
  if (sandbox == Sandbox::none || !may_become_strict()) return std::nullopt;
  thread.filters = strict_mode;
  return system_call(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);  // as strict mode does
}

uint32_t extent_of_filters(const Thread& thread) {
  const Filters* filters = thread.filters;
  return filters != nullptr ? filters->extent : 0;
}

void inherit_filters(Thread& thread, uint32_t extent) {
  if (extent != 0) thread.filters = &map_filters(extent);
}

}  // namespace tally::engine
