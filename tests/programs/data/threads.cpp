// Threads that share lines, or do not. With PAD, each counter has a line of its own.
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#ifndef PAD
#define PAD 8
#endif

struct alignas(64) Slots {
  alignas(PAD) volatile long first;
  alignas(PAD) volatile long second;
};
Slots slots;
alignas(64) std::atomic<int> turn;
struct alignas(64) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  long sum;
} guarded;

__attribute__((noinline)) void count_first(Slots* in, int rounds) {
  for (int round = 0; round < rounds; ++round) in->first = round;  // FIRST
}

__attribute__((noinline)) void count_second(Slots* in, int rounds) {
  for (int round = 0; round < rounds; ++round) in->second = round;  // SECOND
}

// The two threads write strictly one after the other.
void take_turns(int own, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    while (turn != own) sched_yield();
    own == 0 ? count_first(&slots, 1) : count_second(&slots, 1);
    turn = 1 - own;
  }
}

// With AVX-512, glibc does this by a masked store of a whole vector.
void clear_in_turns(int own, int rounds) {
  volatile size_t size = sizeof(long);
  for (int round = 0; round < rounds; ++round) {
    while (turn != own) sched_yield();
    memset(const_cast<long*>(own == 0 ? &slots.first : &slots.second), 0, size);
    turn = 1 - own;
  }
}

void add_under_lock(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    pthread_mutex_lock(&guarded.lock);
    ++guarded.sum;
    pthread_mutex_unlock(&guarded.lock);
  }
}

// One thread's blocks come to lie where the other's were.
struct Letter {
  volatile long sent;
};
struct Reply {
  volatile long answered;
};
void* volatile mail;

void exchange(int own, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    while (turn != own) sched_yield();
    if (round + own > 0 && own == 0) static_cast<Reply*>(mail)->answered = 1;
    if (own == 1) static_cast<Letter*>(mail)->sent = 1;
    free(mail);
    if (own == 0) mail = malloc(sizeof(Letter));    // LETTER
    if (own == 1) mail = calloc(1, sizeof(Reply));  // REPLY
    turn = 1 - own;
  }
}

int main(int, char** words) {
  const std::string what = words[1];
  const int rounds = atoi(words[2]);
  Slots* const shared = what == "heap" ? new Slots : &slots;  // NEW
  const auto work = [&](int own) {
    if (what == "turns") return take_turns(own, rounds);
    if (what == "clear") return clear_in_turns(own, rounds);
    if (what == "lock") return add_under_lock(rounds);
    if (what == "mail") return exchange(own, rounds);
    own == 0 ? count_first(shared, rounds) : count_second(shared, rounds);
  };
  std::thread first(work, 0), second(work, 1);
  first.join();
  second.join();
}
