// A library whose one busy function is called NAME.
#include "spin.h"

KEEP void NAME(double seconds) { spin(seconds); }

void run_plugin(double seconds) {
  NAME(seconds);
  NO_TAIL_CALL;
}
