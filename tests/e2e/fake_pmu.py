"""Runs a command on a kernel that seems to have an Intel PMU.

A seccomp filter hands perf_event_open, read, openat and access to this process, so it also serves
code that bypasses the C library. Each hardware event becomes the real kernel's page-fault event,
with its inheritance, groups, times and samples, and a read multiplies the faults by the event's
rate. What Linux does of its own follows kernel/events/core.c and arch/x86/events:

- A generic event goes to the PMU in the upper half of its config, or else to that of raw events.
- On a hybrid processor a thread's event runs only on its PMU's cores, here one CPU each. An event
  for another CPU is refused, and so is a group of two PMUs.
- A group is refused if it does not fit on empty counters. If it fits only without the watchdog, it
  opens and never runs, and neither do its software events.
- A top-down event needs `slots` as its leader. Only sampling events can be precise.
"""

import argparse
import ctypes
import errno
import fcntl
import os
import platform
import select
import socket
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HARDWARE, SOFTWARE, CACHE, RAW = 0, 1, 3, 4
CYCLES, INSTRUCTIONS, PAGE_FAULTS, SLOTS = 0, 1, 2, 0x400
TOP_DOWN = {"retiring": 0x8000, "bad-spec": 0x8100, "fe-bound": 0x8200, "be-bound": 0x8300}
DEVICES, WATCHDOG = "/sys/bus/event_source/devices", "/proc/sys/kernel/nmi_watchdog"

# Events for each page fault, by type and config.
RATES = {
    (HARDWARE, CYCLES): 2000, (HARDWARE, INSTRUCTIONS): 3000, (HARDWARE, 2): 80, (HARDWARE, 3): 20,
    (HARDWARE, 4): 400, (HARDWARE, 5): 10, (RAW, SLOTS): 1000,
    **{(RAW, config): rate for config, rate in zip(TOP_DOWN.values(), (400, 100, 200, 300))},
    # FP_ARITH_INST_RETIRED: scalar, then 128, 256 and 512 bits; double before single.
    **{(RAW, 0x100 << bit | 0xc7): 10 ** (bit // 2) * (1 + bit % 2) for bit in range(8)},
}
OTHER_RATE = 7


@dataclass
class Pmu:
    name: str
    type: int
    general_counters: int
    most_precise: int = 3
    has_slots: bool = False
    has_cache_events: bool = True
    speed: int = 1  # multiplies the rates
    cpu: int = -1


def pmus_of(model):
    if model == "hybrid":
        big, small = sorted(os.sched_getaffinity(0))[:2]
        return [Pmu("cpu_core", RAW, 8, has_slots=True, speed=2, cpu=big),
                Pmu("cpu_atom", 10, 6, most_precise=2, has_cache_events=False, cpu=small)]
    return [Pmu("cpu", RAW, 8, has_slots=True) if model == "icelake" else Pmu("cpu", RAW, 4)]


def write_files(root, pmus, has_watchdog):
    files = {WATCHDOG: int(has_watchdog)}
    for pmu in pmus:
        own = {"type": pmu.type, "format/event": "config:0-7", "format/umask": "config:8-15",
               "events/instructions": "event=0xc0", "perf_event_mux_interval_ms": 1}
        if pmu.cpu >= 0:
            own["cpus"] = pmu.cpu
        if pmu.has_slots:
            own["events/slots"] = "event=0x00,umask=0x4"
            for name, config in TOP_DOWN.items():
                own[f"events/topdown-{name}"] = f"event=0x00,umask={config >> 8:#x}"
        files.update({f"{DEVICES}/{pmu.name}/{name}": text for name, text in own.items()})
    for name, text in files.items():
        path = Path(root + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")


def fits(pmu, events):
    """Cycles and instructions have a fixed counter each, and may also take general ones."""
    general = list(events)
    for fixed in (HARDWARE, CYCLES), (HARDWARE, INSTRUCTIONS):
        if fixed in general:
            general.remove(fixed)
    if pmu.has_slots:
        special = [(RAW, config) for config in (SLOTS, *TOP_DOWN.values())]
        if any(events.count(event) > 1 for event in special):
            return False
        general = [event for event in general if event not in special]
    return len(general) <= pmu.general_counters


@dataclass
class Group:
    pmu: Pmu  # None for one of software events
    cpu: int
    events: list  # of (type, config); None for a software event

    def hardware(self):
        return [event for event in self.events if event]


libc = ctypes.CDLL(None, use_errno=True)
PERF_EVENT_OPEN, READ, OPENAT, ACCESS, SECCOMP = {
    "x86_64": (298, 0, 257, 21, 317), "aarch64": (241, 63, 56, 48, 277)}[platform.machine()]
PIDFD_GETFD = 438


def system_call(*words):
    result = libc.syscall(*(ctypes.c_long(word) if isinstance(word, int) else word
                            for word in words))
    if result < 0:
        refuse(ctypes.get_errno())
    return result


def refuse(error):
    raise OSError(error, os.strerror(error))


def event_id(descriptor):
    return fcntl.ioctl(descriptor, 0x80082407, bytes(8))


class Caller:
    """The thread that waits for an answer."""

    def __init__(self, listener, request, thread):
        self.listener, self.request, self.thread = listener, request, thread

    def memory(self, address, size=0, data=None):
        with open(f"/proc/{self.thread}/mem", "r+b", buffering=0) as file:
            file.seek(address)
            return file.read(size) if data is None else file.write(data)

    def borrow(self, descriptor):
        status = Path(f"/proc/{self.thread}/status").read_text()
        with open(os.pidfd_open(int(status.split("Tgid:")[1].split()[0]))) as process:
            return open(system_call(PIDFD_GETFD, process.fileno(), descriptor, 0), "rb", 0)

    def give(self, descriptor):
        request = struct.pack("QIIII", self.request, 0, descriptor, 0, os.O_CLOEXEC)
        try:
            return fcntl.ioctl(self.listener, 0x40182103, bytearray(request))
        finally:
            os.close(descriptor)


class Kernel:
    """Each method gives its call's result, or None to leave the call to the real kernel."""

    def __init__(self, options, root):
        self.options, self.root, self.groups = options, root, {}
        self.pmus = pmus_of(options.model)
        write_files(root, self.pmus, options.watchdog)

    def openat(self, caller, _folder, address, flags, *_):
        path = caller.memory(address, 256).split(b"\0")[0].decode(errors="replace")
        if path.startswith((DEVICES, WATCHDOG)):
            return caller.give(os.open(self.root + path, flags & os.O_DIRECTORY))
        return None

    def access(self, caller, *words):
        address = words[0 if platform.machine() == "x86_64" else 1]
        path = caller.memory(address, 256).split(b"\0")[0].decode(errors="replace")
        if path.startswith(DEVICES):
            return 0 if os.path.exists(self.root + path) else refuse(errno.ENOENT)
        return None

    def find_event(self, kind, config, cpu):
        wanted = (config >> 32 or RAW) if kind in (HARDWARE, CACHE) else kind
        pmu = next((pmu for pmu in self.pmus if pmu.type == wanted), None)
        if not pmu or (min(cpu, pmu.cpu) >= 0 and cpu != pmu.cpu):
            refuse(errno.ENOENT)
        event = (kind, config & 0xffffffff) if kind in (HARDWARE, CACHE) else (RAW, config)
        if not {HARDWARE: event in RATES, CACHE: pmu.has_cache_events}.get(kind, True):
            refuse(errno.ENOENT)
        return pmu, event

    def check(self, pmu, event, group, samples, precision):
        if precision > pmu.most_precise:
            refuse(errno.EOPNOTSUPP)
        is_top_down = pmu.has_slots and event[0] == RAW and event[1] in TOP_DOWN.values()
        if ((precision and not samples) or group.pmu not in (None, pmu)
                or (is_top_down and (samples or group.events[:1] != [(RAW, SLOTS)]))
                or not fits(pmu, [*group.hardware(), event])):
            refuse(errno.EINVAL)

    def perf_event_open(self, caller, address, *words):
        thread, cpu, leader, flags = (ctypes.c_int(word).value for word in words[:4])
        kind, size = struct.unpack("II", caller.memory(address, 8))
        attributes = bytearray(caller.memory(address, size))
        config, period, _, _, bits = struct.unpack_from("5Q", attributes, 8)
        leading = caller.borrow(leader) if leader >= 0 else None
        group = self.groups[event_id(leading)] if leading else Group(None, cpu, [])
        pmu, event = group.pmu, None
        if kind != SOFTWARE:
            pmu, event = self.find_event(kind, config, cpu)
            self.check(pmu, event, group, period != 0, bits >> 15 & 3)
            if not leading and cpu < 0:
                group.cpu = pmu.cpu
            if period and self.options.log:
                with open(self.options.log, "a") as log:
                    print(pmu.name, bits >> 15 & 3, file=log)
            struct.pack_into("IIQ", attributes, 0, SOFTWARE, size, PAGE_FAULTS)
            struct.pack_into("Q", attributes, 40, bits & ~(3 << 15))
        opened = system_call(PERF_EVENT_OPEN, bytes(attributes), thread or caller.thread,
                             group.cpu, leading.fileno() if leading else -1, flags)
        group.pmu = pmu
        group.events.append(event)
        if not leading:
            self.groups[event_id(opened)] = group if not period else Group(None, cpu, [])
        return caller.give(opened)

    def read(self, caller, descriptor, address, size, *_):
        if os.readlink(f"/proc/{caller.thread}/fd/{descriptor}") != "anon_inode:[perf_event]":
            return None
        with caller.borrow(descriptor) as file:
            group = self.groups.get(event_id(file))
            if not group or not group.pmu:
                return None
            reply = os.read(file.fileno(), size)
        members, enabled, running, *counts = struct.unpack(f"{len(reply) // 8}Q", reply)
        held = [(HARDWARE, CYCLES)] if self.options.watchdog else []
        turns = self.options.turns if fits(group.pmu, group.hardware() + held) else float("inf")
        rates = [RATES.get(event, OTHER_RATE) * group.pmu.speed if event else 1
                 for event in group.events]
        counts = [int(count * rate / turns) for count, rate in zip(counts, rates, strict=True)]
        return caller.memory(address, data=struct.pack(
            f"{len(reply) // 8}Q", members, enabled, int(running / turns), *counts))


def install_filter():
    """Return the descriptor at which the four calls of this process will arrive."""
    load_number, jump_if_equal, finish, notify, allow = 0x20, 0x15, 0x06, 0x7fc00000, 0x7fff0000
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 4, 0, PERF_EVENT_OPEN),
             (jump_if_equal, 3, 0, READ), (jump_if_equal, 2, 0, OPENAT),
             (jump_if_equal, 1, 0, ACCESS),
             (finish, 0, 0, allow), (finish, 0, 0, notify)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_filter, with_listener = 38, 1, 8
    libc.prctl(no_new_privileges, *map(ctypes.c_long, (1, 0, 0, 0)))
    return system_call(SECCOMP, set_filter, with_listener,
                       struct.pack("HP", len(steps), ctypes.addressof(code)))


def answer_one(listener, kernel):
    notice = fcntl.ioctl(listener, 0xc0502100, bytes(80))
    request, thread, _, number, _, _, *words = struct.unpack("QIIiIQ6Q", notice)
    method = {PERF_EVENT_OPEN: kernel.perf_event_open, READ: kernel.read, OPENAT: kernel.openat,
              ACCESS: kernel.access}
    try:
        result = method[number](Caller(listener, request, thread), *words)
        answer = (result or 0, 0, int(result is None))
    except OSError as error:
        answer = (0, 0, 1) if number == READ else (0, -error.errno, 0)
    fcntl.ioctl(listener, 0xc0182101, struct.pack("QqiI", request, *answer))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watchdog", action="store_true", help="it holds the counter of cycles")
    parser.add_argument("--turns", type=int, default=1, help="each group runs one turn in so many")
    parser.add_argument("--log", help="gets the PMU and precision of each sampling event")
    parser.add_argument("model", choices=["skylake", "icelake", "hybrid"])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        socket.send_fds(theirs, [b"."], [install_filter()])
        os.execv(options.command[0], options.command)
    theirs.close()
    (listener,) = socket.recv_fds(ours, 1, 1)[1]
    end = os.pidfd_open(child)
    with tempfile.TemporaryDirectory() as root:
        kernel = Kernel(options, root)
        while end not in select.select([listener, end], [], [])[0]:
            try:
                answer_one(listener, kernel)
            except FileNotFoundError:  # a signal has interrupted the call
                continue
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    sys.exit(main())
