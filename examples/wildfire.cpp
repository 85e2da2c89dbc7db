// How long a fire takes to cross a forest. It is slower than it need be: see docs/tutorial.md.
#include <cstdio>
#include <random>
#include <vector>

constexpr int side = 1536;

struct Cell {
  int x;
  int y;
};
using Grid = std::vector<int>;

Grid plant_forest() {
  std::minstd_rand random;
  Grid moisture(size_t{side} * side);
  for (int& cell : moisture) cell = static_cast<int>(random() % 100);
  return moisture;
}

[[gnu::noinline]] void dry_out(Grid& moisture) {
  for (int x = 0; x < side; ++x) {
    for (int y = 0; y < side; ++y) {
      moisture[y * side + x] = moisture[y * side + x] * 7 / 8;
    }
  }
}

// Returns the minute in which the last cell catches fire.
int burn(const Grid& moisture) {
  Grid minute(moisture.size(), -1);
  std::vector<Cell> burning = {{side / 2, side / 2}};
  minute[side / 2 * side + side / 2] = 0;
  int now = 0;
  while (!burning.empty()) {
    const Cell cell = burning.back();
    burning.pop_back();
    now = minute[cell.y * side + cell.x];
    for (const Cell step : {Cell{1, 0}, Cell{-1, 0}, Cell{0, 1}, Cell{0, -1}}) {
      const Cell next = {cell.x + step.x, cell.y + step.y};
      if (next.x < 0 || next.x >= side || next.y < 0 || next.y >= side) continue;
      const int index = next.y * side + next.x;
      if (minute[index] >= 0 || moisture[index] > 14) continue;
      minute[index] = now + 1;
      burning.insert(burning.begin(), next);
    }
  }
  return now;
}

int main() {
  Grid moisture = plant_forest();
  for (int day = 0; day < 12; ++day) dry_out(moisture);
  const int minutes = burn(moisture);
  if (minutes == 0) {
    std::puts("The fire went out at once.");
  } else {
    std::printf("The fire spread for %d minutes.\n", minutes);
  }
}
