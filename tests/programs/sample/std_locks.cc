// One thread waits for each of the standard library's locks.
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace shop {
struct Counted {
  long count = 0;
  std::recursive_mutex mutex;
};
struct Queue : Counted {
  std::mutex mutex_of_items;
  std::condition_variable has_items;
  bool is_filled = false;
};
Queue queue;
std::shared_mutex prices;
}  // namespace shop

std::timed_mutex& logger() {
  static std::timed_mutex mutex;
  return mutex;
}

int main() {
  using namespace std::chrono_literals;
  using shop::queue;
  std::mutex local;
  std::unique_lock first(queue.mutex);
  std::unique_lock second(shop::prices);
  std::unique_lock third(logger());
  std::unique_lock fourth(local);
  std::thread threads[] = {std::thread([] { const std::lock_guard lock(queue.mutex); }),  // WAITS
                           std::thread([] { const std::shared_lock lock(shop::prices); }),
                           std::thread([] { const std::unique_lock lock(logger(), 100s); }),
                           std::thread([&] { const std::lock_guard lock(local); }), std::thread([] {
                             std::unique_lock lock(queue.mutex_of_items);
                             queue.has_items.wait(lock, [] { return queue.is_filled; });
                           })};
  std::this_thread::sleep_for(300ms);
  first.unlock();
  second.unlock();
  third.unlock();
  fourth.unlock();
  {
    const std::lock_guard lock(queue.mutex_of_items);
    queue.is_filled = true;
  }
  queue.has_items.notify_one();
  for (std::thread& thread : threads) thread.join();
}
