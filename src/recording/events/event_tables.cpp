#include "recording/events/event_tables.h"

namespace tally {
namespace {

constexpr CounterCode hardware(uint64_t config) {
  return {.config = config, .type = PERF_TYPE_HARDWARE};
}
constexpr CounterCode software(uint64_t config) {
  return {.config = config, .type = PERF_TYPE_SOFTWARE};
}

struct CacheNames {
  const char* name;
  uint64_t id;
  // Loads, load misses, stores and store misses, as `tally sim` has them.
  std::array<std::string_view, 4> simulated_as;
};

constexpr CacheNames cache_names[] = {
    {"L1-dcache",
     PERF_COUNT_HW_CACHE_L1D,
     {"data_reads", "d1_read_misses", "data_writes", "d1_write_misses"}},
    {"L1-icache", PERF_COUNT_HW_CACHE_L1I, {"instructions", "i1_misses"}},
    {"LLC",
     PERF_COUNT_HW_CACHE_LL,
     {"d1_read_misses", "ll_read_misses", "d1_write_misses", "ll_write_misses"}},
    {"dTLB", PERF_COUNT_HW_CACHE_DTLB, {"data_reads", "", "data_writes"}},
    {"iTLB", PERF_COUNT_HW_CACHE_ITLB, {}},
    {"branch",
     PERF_COUNT_HW_CACHE_BPU,
     {"conditional_branches", "conditional_mispredictions, indirect_mispredictions"}},
    {"node", PERF_COUNT_HW_CACHE_NODE, {}},
};

void add_cache_events(std::vector<GenericEvent>& events) {
  // In the order of the kernel's operations, each with its accesses and then its misses.
  constexpr const char* suffixes[] = {"-loads",        "-load-misses", "-stores",
                                      "-store-misses", "-prefetches",  "-prefetch-misses"};
  for (const CacheNames& cache : cache_names) {
    for (uint64_t index = 0; index < std::size(suffixes); ++index) {
      const uint64_t config = cache.id | (index / 2) << 8 | (index % 2) << 16;
      events.push_back({std::string(cache.name) + suffixes[index],
                        {.config = config, .type = PERF_TYPE_HW_CACHE},
                        index < cache.simulated_as.size() ? cache.simulated_as[index] : ""});
    }
  }
}

// The last term of each is for processors that have AVX-512.
constexpr std::string_view intel_double_operations =
    "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE 2*FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE "
    "4*FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE 8*FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE";
constexpr std::string_view intel_single_operations =
    "FP_ARITH_INST_RETIRED:SCALAR_SINGLE 4*FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE "
    "8*FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE 16*FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE";
constexpr std::string_view intel_double_vectors =
    "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE "
    "FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE";
constexpr std::string_view intel_single_vectors =
    "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE "
    "FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE";

constexpr std::string_view without_last_term(std::string_view formula) {
  return formula.substr(0, formula.rfind(' '));
}

constexpr Preset preset_table[] = {
    {"PAPI_TOT_INS", {"instructions"}, "instructions"},
    {"PAPI_TOT_CYC", {"cycles"}, "estimated_cycles"},
    {"PAPI_REF_CYC", {"ref-cycles"}, "estimated_cycles"},
    {"PAPI_STL_ICY", {"stalled-cycles-frontend"}},
    {"PAPI_RES_STL", {"RESOURCE_STALLS:ANY", "stalled-cycles-backend"}},
    {"PAPI_BR_INS", {"branches"}, "conditional_branches"},
    {"PAPI_BR_MSP", {"branch-misses"}, "conditional_mispredictions, indirect_mispredictions"},
    {"PAPI_BR_PRC",
     {"branches -1*branch-misses"},
     "conditional_branches, conditional_mispredictions"},
    {"PAPI_BR_CN",
     {"BR_INST_RETIRED:COND", "BR_INST_RETIRED:CONDITIONAL",
      "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"},
     "conditional_branches"},
    {"PAPI_BR_TKN", {"BR_INST_RETIRED:NEAR_TAKEN", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS"}},
    {"PAPI_LD_INS", {"MEM_INST_RETIRED:ALL_LOADS", "LS_DISPATCH:LD_DISPATCH"}, "data_reads"},
    {"PAPI_SR_INS", {"MEM_INST_RETIRED:ALL_STORES", "LS_DISPATCH:STORE_DISPATCH"}, "data_writes"},
    {"PAPI_LST_INS",
     {"MEM_INST_RETIRED:ALL_LOADS MEM_INST_RETIRED:ALL_STORES",
      "LS_DISPATCH:LD_DISPATCH LS_DISPATCH:STORE_DISPATCH"},
     "data_reads, data_writes"},
    {"PAPI_L1_DCA",
     {"MEM_INST_RETIRED:ALL_LOADS MEM_INST_RETIRED:ALL_STORES", "L1-dcache-loads"},
     "data_reads, data_writes"},
    {"PAPI_L1_DCR", {"L1-dcache-loads"}, "data_reads"},
    {"PAPI_L1_DCW", {"L1-dcache-stores"}, "data_writes"},
    {"PAPI_L1_DCM", {"L1-dcache-load-misses"}, "d1_read_misses, d1_write_misses"},
    {"PAPI_L1_LDM", {"L2_RQSTS:ALL_DEMAND_DATA_RD", "L1-dcache-load-misses"}, "d1_read_misses"},
    {"PAPI_L1_STM", {"L2_RQSTS:ALL_RFO", "L1-dcache-store-misses"}, "d1_write_misses"},
    {"PAPI_L1_ICA", {"L1-icache-loads"}, "instructions"},
    {"PAPI_L1_ICM", {"L1-icache-load-misses"}, "i1_misses"},
    {"PAPI_L1_TCM",
     {"L1-dcache-load-misses L1-icache-load-misses"},
     "i1_misses, d1_read_misses, d1_write_misses"},
    {"PAPI_L2_DCA", {"L1-dcache-load-misses"}, "d1_read_misses, d1_write_misses"},
    {"PAPI_L2_DCM",
     {"L2_RQSTS:DEMAND_DATA_RD_MISS L2_RQSTS:RFO_MISS",
      "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"},
     "ll_read_misses, ll_write_misses"},
    {"PAPI_L2_ICM",
     {"L2_RQSTS:CODE_RD_MISS", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS"},
     "ll_instruction_misses"},
    {"PAPI_L2_TCM",
     {"LONGEST_LAT_CACHE:REFERENCE", "LONGEST_LAT_CACHE:REFERENCES",
      "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS"},
     "ll_instruction_misses, ll_read_misses, ll_write_misses"},
    {"PAPI_L3_TCA",
     {"LONGEST_LAT_CACHE:REFERENCE", "LONGEST_LAT_CACHE:REFERENCES", "LLC-loads LLC-stores"},
     "i1_misses, d1_read_misses, d1_write_misses"},
    {"PAPI_L3_TCM",
     {"LONGEST_LAT_CACHE:MISS", "LLC-load-misses LLC-store-misses"},
     "ll_instruction_misses, ll_read_misses, ll_write_misses"},
    {"PAPI_L3_DCM", {"LLC-load-misses LLC-store-misses"}, "ll_read_misses, ll_write_misses"},
    {"PAPI_L3_LDM", {"LLC-load-misses"}, "ll_read_misses"},
    {"PAPI_L3_STM", {"LLC-store-misses"}, "ll_write_misses"},
    {"PAPI_TLB_DM", {"dTLB-load-misses"}},
    {"PAPI_TLB_IM", {"iTLB-load-misses"}},
    {"PAPI_TLB_TL", {"dTLB-load-misses iTLB-load-misses"}},
    {"PAPI_FP_OPS", {"RETIRED_SSE_AVX_FLOPS:ANY", "RETIRED_SSE_AVX_OPERATIONS:ANY"}},
    {"PAPI_DP_OPS", {intel_double_operations, without_last_term(intel_double_operations)}},
    {"PAPI_SP_OPS", {intel_single_operations, without_last_term(intel_single_operations)}},
    {"PAPI_FP_INS", {"RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR:MMX_INSTR:X87_INSTR"}},
    {"PAPI_VEC_DP", {intel_double_vectors, without_last_term(intel_double_vectors)}},
    {"PAPI_VEC_SP", {intel_single_vectors, without_last_term(intel_single_vectors)}},
    {"PAPI_VEC_INS", {"RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR"}},
};

}  // namespace

const std::vector<GenericEvent>& generic_events() {
  static const std::vector<GenericEvent> table = [] {
    std::vector<GenericEvent> events = {
        {"task-clock", software(PERF_COUNT_SW_TASK_CLOCK), "", "", "cpu_time"},
        {"cpu-clock", software(PERF_COUNT_SW_CPU_CLOCK)},
        {"page-faults", software(PERF_COUNT_SW_PAGE_FAULTS), "", "faults"},
        {"minor-faults", software(PERF_COUNT_SW_PAGE_FAULTS_MIN)},
        {"major-faults", software(PERF_COUNT_SW_PAGE_FAULTS_MAJ)},
        {"context-switches", software(PERF_COUNT_SW_CONTEXT_SWITCHES), "", "cs"},
        {"cpu-migrations", software(PERF_COUNT_SW_CPU_MIGRATIONS), "", "migrations"},
        {"alignment-faults", software(PERF_COUNT_SW_ALIGNMENT_FAULTS)},
        {"emulation-faults", software(PERF_COUNT_SW_EMULATION_FAULTS)},
        {"cycles", hardware(PERF_COUNT_HW_CPU_CYCLES), "estimated_cycles", "cpu-cycles"},
        {"instructions", hardware(PERF_COUNT_HW_INSTRUCTIONS), "instructions"},
        {"branches", hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), "conditional_branches",
         "branch-instructions"},
        {"branch-misses", hardware(PERF_COUNT_HW_BRANCH_MISSES),
         "conditional_mispredictions, indirect_mispredictions"},
        {"cache-references", hardware(PERF_COUNT_HW_CACHE_REFERENCES),
         "i1_misses, d1_read_misses, d1_write_misses"},
        {"cache-misses", hardware(PERF_COUNT_HW_CACHE_MISSES),
         "ll_instruction_misses, ll_read_misses, ll_write_misses"},
        {"bus-cycles", hardware(PERF_COUNT_HW_BUS_CYCLES)},
        {"ref-cycles", hardware(PERF_COUNT_HW_REF_CPU_CYCLES), "estimated_cycles"},
        {"stalled-cycles-frontend", hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), "",
         "idle-cycles-frontend"},
        {"stalled-cycles-backend", hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), "",
         "idle-cycles-backend"},
    };
    add_cache_events(events);
    return events;
  }();
  return table;
}

std::span<const Preset> presets() { return preset_table; }

}  // namespace tally
