// Calls each function of entries.S ten times.
#include <stdio.h>

typedef int Function(int);
Function fine_padded, fine_loop_at_entry, fine_loop_in_first_bytes, fine_branch_in_first_bytes,
    fine_rip_relative, fine_call_in_first_bytes, fine_indirect_call, fine_keeps_registers,
    fine_enters_other, fine_short, unsafe_short, unsafe_entered;
int fine_early_call(int number, Function* callee);

int main(void) {
  for (int number = 1; number <= 10; ++number) {
    printf("%d %d %d ", fine_padded(number), fine_loop_at_entry(number),
           fine_loop_in_first_bytes(number));
    printf("%d %d %d ", fine_branch_in_first_bytes(number % 2), fine_rip_relative(number),
           fine_call_in_first_bytes(number));
    printf("%d %d %d ", fine_indirect_call(number), fine_keeps_registers(number),
           fine_enters_other(number));
    unsafe_short(number);
    printf("%d %d %d\n", fine_short(number), fine_early_call(number, unsafe_entered),
           unsafe_entered(number));
  }
  return 0;
}
