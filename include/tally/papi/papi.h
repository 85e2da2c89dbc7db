/* PAPI's high-level interface, for machines that do not have PAPI's own header.
 * Link with -ltally-papi. */
#ifndef TALLY_PAPI_H
#define TALLY_PAPI_H

#define PAPI_OK 0
#define PAPI_EINVAL (-1)  /* no open region has that name */
#define PAPI_ENOMEM (-2)  /* out of memory */
#define PAPI_ENOEVNT (-7) /* this thread is not counting */
#define PAPI_EMISC (-14)  /* this thread has begun no region */

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((visibility("default"))) int PAPI_hl_region_begin(const char* region);
/* Records the counts since the region began, and leaves it open. */
__attribute__((visibility("default"))) int PAPI_hl_read(const char* region);
__attribute__((visibility("default"))) int PAPI_hl_region_end(const char* region);
/* Gives up this thread's counters until its next region. */
__attribute__((visibility("default"))) int PAPI_hl_stop(void);

#ifdef __cplusplus
}
#endif

#endif
