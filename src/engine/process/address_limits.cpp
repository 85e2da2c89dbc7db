#include "engine/process/address_limits.h"

#include <algorithm>
#include <cerrno>

#include "engine/switch.h"

namespace tally::engine {
namespace {

recording::AddressLimits program_limits;

rlimit& limit_of(uint64_t resource) {
  return resource == RLIMIT_AS ? program_limits.space : program_limits.data;
}

bool is_set(const rlimit& limit) { return limit.rlim_max != 0; }

// Changes only the soft limit, since a lowered hard one could not be raised again.
void apply_limits(uint64_t space_allowance, uint64_t data_allowance) {
  for (const uint64_t resource : {RLIMIT_AS, RLIMIT_DATA}) {
    const rlimit& wanted = limit_of(resource);
    if (!is_set(wanted)) continue;
    rlimit real{};
    system_call(SYS_getrlimit, resource, &real);
    const uint64_t allowance = resource == RLIMIT_AS ? space_allowance : data_allowance;
    real.rlim_cur = std::min(
        real.rlim_max, wanted.rlim_cur + std::min(allowance, RLIM_INFINITY - wanted.rlim_cur));
    system_call(SYS_setrlimit, resource, &real);
  }
}

void follow_footprint() { apply_limits(footprint.mapped, footprint.mapped - footprint.shared); }

int64_t exchange_limit(uint64_t resource, uint64_t new_address, uint64_t old_address) {
  rlimit previous = limit_of(resource);
  if (!is_set(previous)) system_call(SYS_getrlimit, resource, &previous);
  if (new_address != 0) {
    rlimit wanted{};
    if (!read_program(wanted, new_address)) return -EFAULT;
    if (wanted.rlim_cur > wanted.rlim_max) return -EINVAL;
    if (wanted.rlim_max > previous.rlim_max && system_call(SYS_geteuid) != 0) return -EPERM;
    limit_of(resource) = wanted;
    follow_footprint();
  }
  return old_address == 0 || write_program(old_address, previous) ? 0 : -EFAULT;
}

}  // namespace

std::optional<int64_t> run_limit_syscall(int64_t number, SyscallArguments& arguments) {
  if (number != SYS_prlimit64 && number != SYS_getrlimit && number != SYS_setrlimit)
    return std::nullopt;
  const auto resource = static_cast<uint32_t>(arguments[number == SYS_prlimit64 ? 1 : 0]);
  if (resource != RLIMIT_AS && resource != RLIMIT_DATA) return std::nullopt;
  if (number == SYS_getrlimit) return exchange_limit(resource, 0, arguments[1]);
  if (number == SYS_setrlimit) return exchange_limit(resource, arguments[1], 0);
  const auto process = static_cast<int32_t>(arguments[0]);
  if (process != 0 && process != system_call(SYS_getpid)) return std::nullopt;
  return exchange_limit(resource, arguments[2], arguments[3]);
}

const recording::AddressLimits& address_limits() { return program_limits; }

void remember_address_limits(const recording::AddressLimits& limits) { program_limits = limits; }

void enforce_address_limits() {
  footprint.changed = follow_footprint;
  follow_footprint();
}

void prepare_limits_for_exec(bool is_native) {
  const uint64_t allowance = is_native ? 0 : RLIM_INFINITY;
  apply_limits(allowance, allowance);
}

}  // namespace tally::engine
