// For programs that link the real PAPI. On a processor newer than its libpfm, that refuses even the
// kernel's software events, so the PMU of raw events stands in for the processor's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <perfmon/pfmlib.h>

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t* info) {
  pfm_err_t (*real)(pfm_pmu_t, pfm_pmu_info_t*) = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
  const pfm_err_t result = real(pmu, info);
  if (pmu != PFM_PMU_PERF_EVENT_RAW) return result;
  for (pfm_pmu_t each = PFM_PMU_NONE; each < PFM_PMU_MAX; ++each) {
    pfm_pmu_info_t other = {0};
    if (real(each, &other) == PFM_SUCCESS && other.is_present && other.type == PFM_PMU_TYPE_CORE)
      return result;
  }
  info->type = PFM_PMU_TYPE_CORE;
  return result;
}
