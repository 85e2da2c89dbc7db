// Weighs a cloud of particles again and again. With -DFIXED, the masses lie side by side.
#include <cstdio>
#include <vector>

struct Particle {
  double position[3];
  double velocity[3];
  char kind;
  long mass;
};

[[gnu::noinline]] long walk(const std::vector<Particle>& particles) {
  long sum = 0;
  for (const Particle& particle : particles) sum += particle.mass;
  return sum;
}

[[gnu::noinline]] long walk(const std::vector<long>& masses) {
  long sum = 0;
  for (const long mass : masses) sum += mass;
  return sum;
}

int main() {
  constexpr int count = 500'000;
  std::vector<Particle> particles(count);
  std::vector<long> masses(count);
  long total = 0;
  for (int step = 0; step < 300; ++step) {
    particles[step].mass = masses[step] = step;
#ifdef FIXED
    total += walk(masses);
#else
    total += walk(particles);
#endif
  }
  std::printf("%ld\n", total);
}
