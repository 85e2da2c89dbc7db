// Templates, lambdas, destructors and exceptions.
#include "classes.h"
int g;
struct Text {
  Text() { g++; }
  ~Text() { g--; }
};
struct Base {
  Base() { g++; } //=3
  virtual ~Base() { //=3
    g++; //=3
  }
  virtual int never() { return 1; } //=0
};
struct Other {
  virtual int second() = 0;
  virtual ~Other() = default;
};
struct Derived : Base, Other {
  int second() override { //=1
    return 2; //=1
  }
};
template <class T> T twice(T x) { //=5
  if (x > 1) //=5
    return x + x; //=3
  return x; //=2
}
template <class F> void thrice(F f) {
  for (int i = 0; i < 3; i++) f(i); //=2
}
static int global = twice(1); //=1
int thrower(int i) { //=4
  Text text; //=4
  if (i == 1) //=4
    throw 1.5; //=1
  if (i >= 2) //=3
    throw 5; //=2
  return i; //=1
}
int main() { //=1
  { Base local; } //=1
  Base* base = new Base; //=1
  delete base; //=1
  Other* other = new Derived; //=1
  other->second(); //=1
  delete other; //=1
  twice(2), twice(3.0), twice(1.0), twice(4L); //=1
  thrice([&](int x) { //=1
    g += in_header(x); //=3
  });
  thrice([](int x) { return x; }); //=1
  for (int i = 0; i < 4; i++) { //=1
    try {
      thrower(i); //=4
      g++; //=1
    } catch (double) { //=1
      g++; //=1
    } catch (int k) { //=2
      g += k; //=2
    } catch (...) { //=0
      g--; //=0
    }
  }
  return 0; //=1
}
