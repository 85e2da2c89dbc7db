"""The model of tally sim, written plainly."""

import collections

IR, DR, DW, I1, D1R, D1W, LLI, LLR, LLW, BC, BCM, BI, BIM = range(13)


class Cache:
    def __init__(self, size, ways, line_size):
        self.ways, self.line_size = ways, line_size
        self.sets = [[] for _ in range(size // ways // line_size)]

    def misses(self, address, size):
        missed = False
        for line in range(address // self.line_size, (address + size - 1) // self.line_size + 1):
            lines = self.sets[line % len(self.sets)]
            missed |= line not in lines
            lines[:] = ([line] + [other for other in lines if other != line])[: self.ways]
        return missed


class Machine:
    def __init__(self, i1, d1, ll):
        self.i1, self.d1, self.ll = Cache(*i1), Cache(*d1), Cache(*ll)
        self.counters, self.targets, self.history = collections.Counter(), {}, 0
        self.costs = collections.defaultdict(lambda: [0] * 13)

    def access(self, at, cache, events, address, size):
        self.costs[at][events[0]] += 1
        if cache.misses(address, size):
            self.costs[at][events[1]] += 1
            self.costs[at][events[2]] += self.ll.misses(address, size)

    def fetch(self, at, size):
        self.access(at, self.i1, (IR, I1, LLI), at, size)

    def read(self, at, address, size):
        self.access(at, self.d1, (DR, D1R, LLR), address, size)

    def write(self, at, address, size):
        self.access(at, self.d1, (DW, D1W, LLW), address, size)

    def branch(self, at, taken):
        key = (self.history % 128, at % 128)
        self.costs[at][BC] += 1
        self.costs[at][BCM] += (self.counters[key] >= 2) != taken
        self.counters[key] = min(3, max(0, self.counters[key] + (1 if taken else -1)))
        self.history = self.history % 128 * 2 + taken

    def indirect(self, at, target):
        self.costs[at][BI] += 1
        self.costs[at][BIM] += self.targets.get(at % 512) != target
        self.targets[at % 512] = target
