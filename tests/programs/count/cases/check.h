// For the cases here, which tests/stress/run runs natively and under tally.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define KEPT __attribute__((noipa))
