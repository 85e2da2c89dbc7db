#include "collect/meter/meter_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "recording/events/kernel_groups.h"

namespace tally {
namespace {

// It is sparse, but tally maps all of it, and must keep most of its own address space.
size_t meter_memory_size() {
  constexpr rlim_t usual = rlim_t{16} << 30;
  rlimit addresses{};
  rlimit file{};
  getrlimit(RLIMIT_AS, &addresses);
  getrlimit(RLIMIT_FSIZE, &file);
  return std::min({usual, addresses.rlim_cur / 4, file.rlim_cur});
}

}  // namespace

MeterMemory::MeterMemory(std::span<const EventGroup> events) : size_(meter_memory_size()) {
  constexpr std::string_view subject = "the memory for regions and probes";
  const Descriptor made(memfd_create(meter::memory_name, MFD_CLOEXEC));
  if (!made) fail_with_errno(subject, "create");
  file_ = Descriptor(fcntl(made.get(), F_DUPFD_CLOEXEC, meter::first_descriptor));
  if (!file_ || file_.get() >= meter::first_descriptor + meter::descriptor_count) {
    fail("{} needs descriptor {} to be free and below 'ulimit -n'", subject,
         meter::first_descriptor);
  }
  if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail_with_errno(subject, "create");
  lseek(file_.get(), meter::descriptor_position, SEEK_SET);
  void* const start =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file_.get(), 0);
  if (start == MAP_FAILED) fail_with_errno(subject, "map");
  memory_ = meter::Memory(start);
  header().capacity = size_ / meter::unit;
  memory_.claim<meter::Header>();
  header().tally_pid = getpid();
  size_t groups = 0;
  for (const EventGroup& together : events) {
    for (const KernelGroup& group : kernel_groups_of(together)) {
      header().set_group(groups++, group.codes.data(), group.codes.size());
    }
  }
  value_count_ = header().reading_size();
}

MeterMemory::~MeterMemory() { munmap(&header(), size_); }

size_t MeterMemory::most_records() const { return std::min(header().used, size_ / meter::unit); }

void MeterMemory::fail_as_damaged() { fail("the program wrote over tally's measurements"); }

}  // namespace tally
