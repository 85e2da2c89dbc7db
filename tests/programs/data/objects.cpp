// Data whose accesses and misses are known by construction. Volatile keeps each access.
#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#define KEEP __attribute__((noinline))

constexpr int many = 20000;

struct alignas(64) Particle {
  volatile char tag;
  volatile double mass;  // MASS
  volatile double position[3];
  volatile unsigned low : 4, high : 4;
};
Particle particles[many];  // PARTICLES

struct Cell {
  volatile int key;
  volatile int value;
};
struct {
  volatile long total;
  Cell cells[100];
  volatile int histogram[256];
} world;
std::array<Cell, 50> wrapped;
volatile short left, right;
thread_local volatile long own;

KEEP double walk() {
  double sum = 0;
  for (Particle& each : particles) sum += each.mass;  // WALK
  return sum;
}

KEEP void move(int axes) {
  for (int index = 0; index < 100; ++index) {
    for (int axis = 0; axis < axes; ++axis) particles[index].position[axis] = 1;
  }
}

KEEP void touch_globals() {
  static volatile int calls;
  for (int index = 0; index < 1000; ++index) {
    world.cells[index % 100].value = world.histogram[index % 256];
    wrapped[index % 50].value = left;
    right = 1;
    own = calls;
  }
  world.total = 1;
}

// Its last member lies next to the size of malloc's next chunk.
struct Node {
  Node* volatile next;
  volatile long weight;
  volatile long last;
};

KEEP Node* make_list(int length) {
  Node* head = nullptr;
  while (length-- > 0) {
    auto* node = static_cast<Node*>(malloc(sizeof(Node)));  // NODES
    node->next = head;
    node->last = 1;
    head = node;
  }
  return head;
}

KEEP void free_list(Node* node) {
  while (node != nullptr) {
    Node* next = node->next;
    free(node);
    node = next;
  }
}

struct Order {
  volatile long price;
  volatile long amount;
  volatile long time;
};

KEEP long use_containers(int count) {
  std::vector<Order> orders(count);  // ORDERS
  std::map<int, int> index;
  for (int key = 0; key < 100; ++key) index[key] = key;  // INDEX
  long sum = 0;
  for (Order& order : orders) sum += order.amount;
  return sum + index.size();
}

struct Shape {
  volatile long sides;
};
struct Square : Shape {
  volatile long length;
};
Shape* volatile shape;

KEEP void* xmalloc(size_t size) {
  void* block = malloc(size);
  if (block == nullptr) abort();
  return block;
}

struct Table {
  Cell* rows;
};

KEEP void fill(Table* table, int count) {
  Cell* rows = static_cast<Cell*>(xmalloc(count * sizeof(Cell)));  // ROWS
  for (int row = 0; row < count; ++row) rows[row].key = row;
  table->rows = static_cast<Cell*>(realloc(rows, 1 << 20));  // GROWN
  for (int row = 0; row < 70; ++row) table->rows[row].key = row;
  if (realloc(table->rows, size_t{1} << 60) != nullptr) abort();
  table->rows[0].key = 0;
}

KEEP void use_bytes(int count) {
  void* bytes = malloc(count * 48);  // BYTES
  for (int index = 0; index < count; ++index)
    static_cast<volatile char*>(bytes)[index * 48 + 16] = 1;
  void* to = bytes;
  size_t words = 1000;
  asm volatile("rep stosq" : "+D"(to), "+c"(words) : "a"(0) : "memory");
  free(bytes);
}

KEEP void read_file(const char* path) {
  auto* text = static_cast<volatile char*>(
      mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0));
  for (int index = 0; index < 123; ++index) left = text[index];
}

int main(int count, char** words) {
  walk();
  walk();
  move(count + 1);
  touch_globals();
  for (int round = 0; round < 2; ++round) free_list(make_list(3000));
  use_containers(count * 500);
  shape = new Square;  // SQUARE
  static_cast<Square*>(shape)->length = 1;
  Table table;
  fill(&table, count * 150);
  use_bytes(count * 2500);
  read_file(words[1]);
}
