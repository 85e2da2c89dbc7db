// Spends its time in the standard library's headers, inlined into a function and into a thread.
#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

__attribute__((noinline)) void shuffle(std::vector<int>& numbers) {
  for (int round = 0; round < ROUNDS; ++round) std::reverse(numbers.begin(), numbers.end());
}

int main() {
  std::vector<int> numbers(100'001);
  std::iota(numbers.begin(), numbers.end(), 0);
  shuffle(numbers);
  std::thread([&numbers] {
    for (int round = 0; round < 20; ++round) {
      std::partial_sum(numbers.begin(), numbers.end(), numbers.begin(), std::bit_xor<>());
    }
  }).join();
  return numbers[5] == -1;
}
