// Two threads count what they send and receive. With -DFIXED, each counter has its own cache line.
#include <atomic>
#include <cstdio>
#include <thread>

struct Traffic {
  std::atomic<long> sent;
#ifdef FIXED
  alignas(64)
#endif
      std::atomic<long> received;
};

Traffic traffic;
constexpr int packets = 20'000'000;

void send() {
  for (int packet = 0; packet < packets; ++packet) ++traffic.sent;
}

void receive() {
  for (int packet = 0; packet < packets; ++packet) ++traffic.received;
}

int main() {
  std::thread sender(send);
  std::thread receiver(receive);
  sender.join();
  receiver.join();
  std::printf("%ld\n", traffic.sent + traffic.received);
}
