// Four threads fetch thumbnails through a cache, and are no faster than one. See docs/locks.md.
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// Stands for a request to a server.
std::string download(int id) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return "thumbnail " + std::to_string(id);
}

struct Cache {
  std::map<int, std::string> images;
  std::mutex mutex;
} cache;

std::string thumbnail(int id) {
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.images.find(id); found != cache.images.end()) return found->second;
#ifdef FIXED
  lock.unlock();
  const std::string image = download(id);
  lock.lock();
#else
  const std::string image = download(id);
#endif
  return cache.images[id] = image;
}

int main() {
  std::vector<std::thread> threads;
  for (int page = 0; page < 4; ++page) {
    threads.emplace_back([page] {
      for (int shown = 0; shown < 300; ++shown) thumbnail(page * 100 + shown % 100);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%zu thumbnails\n", cache.images.size());
}
