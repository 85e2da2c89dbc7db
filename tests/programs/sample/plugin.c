// A library whose one busy function is called NAME.
#include <unistd.h>

#include "spin.h"

KEEP void NAME(double seconds) { spin(seconds); }

void run_plugin(double seconds) {
  NAME(seconds);
  NO_TAIL_CALL;
}

void nap_in_plugin(double seconds) {
  usleep(1e6 * seconds);
  NO_TAIL_CALL;
}
