// Gives a target the inputs that once found faults, in an ordinary build, which has no libFuzzer.
// Usage: fuzz_replay TARGET FILE...

#include "base/file.h"
#include "targets.h"

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    tally::fuzz::run(tally::fuzz::find_target(argv[1]), tally::read_file(argv[i]));
  }
}
