// One branch that always goes the same way: up with more than one argument, and otherwise down.
int step(int x) {
  if (x > 0) {
    return x + 1;
  } else {
    return -x + 1;
  }
}

int main(int argc, char** argv) {
  int sum = 0;
  for (int i = 0; i < 100000; i++) sum += step(argc - 2);
  return sum;
}
