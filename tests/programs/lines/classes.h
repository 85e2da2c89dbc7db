#pragma once
inline int in_header(int x) { //=3
  if (x == 0) //=3
    return 1; //=1
  return 2; //=2
}
