/* PAPI 7's interface, for machines that do not have PAPI's own header. Link with -ltally-papi.
 * The build makes Fortran's headers from the plain numbers here. */
#ifndef TALLY_PAPI_H
#define TALLY_PAPI_H

#define PAPI_VERSION 117440512
#define PAPI_VER_CURRENT 117440512
#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  ((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) ((version) % 256)

/* Results. PAPI_strerror says what they mean. */
#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR (-4)
#define PAPI_NUM_ERRORS 28

/* Of the library, and of an event set. */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4
#define PAPI_NULL (-1)
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_MULTIPLEXING 64

/* Options and limits. */
#define PAPI_DOM_USER 1
#define PAPI_DOM_KERNEL 2
#define PAPI_DOM_OTHER 4
#define PAPI_DOM_SUPERVISOR 8
#define PAPI_DOM_ALL 15
#define PAPI_GRN_THR 1
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2
#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_ENUM_EVENTS 0
#define PAPI_ENUM_FIRST 1
#define PAPI_PRESET_ENUM_AVAIL 2
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_NATIVE_MASK 1073741824

/* The preset events. */
#define PAPI_PRESET_MASK (-2147483647 - 1)
#define PAPI_L1_DCM (PAPI_PRESET_MASK + 0)
#define PAPI_L1_ICM (PAPI_PRESET_MASK + 1)
#define PAPI_L2_DCM (PAPI_PRESET_MASK + 2)
#define PAPI_L2_ICM (PAPI_PRESET_MASK + 3)
#define PAPI_L3_DCM (PAPI_PRESET_MASK + 4)
#define PAPI_L3_ICM (PAPI_PRESET_MASK + 5)
#define PAPI_L1_TCM (PAPI_PRESET_MASK + 6)
#define PAPI_L2_TCM (PAPI_PRESET_MASK + 7)
#define PAPI_L3_TCM (PAPI_PRESET_MASK + 8)
#define PAPI_CA_SNP (PAPI_PRESET_MASK + 9)
#define PAPI_CA_SHR (PAPI_PRESET_MASK + 10)
#define PAPI_CA_CLN (PAPI_PRESET_MASK + 11)
#define PAPI_CA_INV (PAPI_PRESET_MASK + 12)
#define PAPI_CA_ITV (PAPI_PRESET_MASK + 13)
#define PAPI_L3_LDM (PAPI_PRESET_MASK + 14)
#define PAPI_L3_STM (PAPI_PRESET_MASK + 15)
#define PAPI_BRU_IDL (PAPI_PRESET_MASK + 16)
#define PAPI_FXU_IDL (PAPI_PRESET_MASK + 17)
#define PAPI_FPU_IDL (PAPI_PRESET_MASK + 18)
#define PAPI_LSU_IDL (PAPI_PRESET_MASK + 19)
#define PAPI_TLB_DM (PAPI_PRESET_MASK + 20)
#define PAPI_TLB_IM (PAPI_PRESET_MASK + 21)
#define PAPI_TLB_TL (PAPI_PRESET_MASK + 22)
#define PAPI_L1_LDM (PAPI_PRESET_MASK + 23)
#define PAPI_L1_STM (PAPI_PRESET_MASK + 24)
#define PAPI_L2_LDM (PAPI_PRESET_MASK + 25)
#define PAPI_L2_STM (PAPI_PRESET_MASK + 26)
#define PAPI_BTAC_M (PAPI_PRESET_MASK + 27)
#define PAPI_PRF_DM (PAPI_PRESET_MASK + 28)
#define PAPI_L3_DCH (PAPI_PRESET_MASK + 29)
#define PAPI_TLB_SD (PAPI_PRESET_MASK + 30)
#define PAPI_CSR_FAL (PAPI_PRESET_MASK + 31)
#define PAPI_CSR_SUC (PAPI_PRESET_MASK + 32)
#define PAPI_CSR_TOT (PAPI_PRESET_MASK + 33)
#define PAPI_MEM_SCY (PAPI_PRESET_MASK + 34)
#define PAPI_MEM_RCY (PAPI_PRESET_MASK + 35)
#define PAPI_MEM_WCY (PAPI_PRESET_MASK + 36)
#define PAPI_STL_ICY (PAPI_PRESET_MASK + 37)
#define PAPI_FUL_ICY (PAPI_PRESET_MASK + 38)
#define PAPI_STL_CCY (PAPI_PRESET_MASK + 39)
#define PAPI_FUL_CCY (PAPI_PRESET_MASK + 40)
#define PAPI_HW_INT (PAPI_PRESET_MASK + 41)
#define PAPI_BR_UCN (PAPI_PRESET_MASK + 42)
#define PAPI_BR_CN (PAPI_PRESET_MASK + 43)
#define PAPI_BR_TKN (PAPI_PRESET_MASK + 44)
#define PAPI_BR_NTK (PAPI_PRESET_MASK + 45)
#define PAPI_BR_MSP (PAPI_PRESET_MASK + 46)
#define PAPI_BR_PRC (PAPI_PRESET_MASK + 47)
#define PAPI_FMA_INS (PAPI_PRESET_MASK + 48)
#define PAPI_TOT_IIS (PAPI_PRESET_MASK + 49)
#define PAPI_TOT_INS (PAPI_PRESET_MASK + 50)
#define PAPI_INT_INS (PAPI_PRESET_MASK + 51)
#define PAPI_FP_INS (PAPI_PRESET_MASK + 52)
#define PAPI_LD_INS (PAPI_PRESET_MASK + 53)
#define PAPI_SR_INS (PAPI_PRESET_MASK + 54)
#define PAPI_BR_INS (PAPI_PRESET_MASK + 55)
#define PAPI_VEC_INS (PAPI_PRESET_MASK + 56)
#define PAPI_RES_STL (PAPI_PRESET_MASK + 57)
#define PAPI_FP_STAL (PAPI_PRESET_MASK + 58)
#define PAPI_TOT_CYC (PAPI_PRESET_MASK + 59)
#define PAPI_LST_INS (PAPI_PRESET_MASK + 60)
#define PAPI_SYC_INS (PAPI_PRESET_MASK + 61)
#define PAPI_L1_DCH (PAPI_PRESET_MASK + 62)
#define PAPI_L2_DCH (PAPI_PRESET_MASK + 63)
#define PAPI_L1_DCA (PAPI_PRESET_MASK + 64)
#define PAPI_L2_DCA (PAPI_PRESET_MASK + 65)
#define PAPI_L3_DCA (PAPI_PRESET_MASK + 66)
#define PAPI_L1_DCR (PAPI_PRESET_MASK + 67)
#define PAPI_L2_DCR (PAPI_PRESET_MASK + 68)
#define PAPI_L3_DCR (PAPI_PRESET_MASK + 69)
#define PAPI_L1_DCW (PAPI_PRESET_MASK + 70)
#define PAPI_L2_DCW (PAPI_PRESET_MASK + 71)
#define PAPI_L3_DCW (PAPI_PRESET_MASK + 72)
#define PAPI_L1_ICH (PAPI_PRESET_MASK + 73)
#define PAPI_L2_ICH (PAPI_PRESET_MASK + 74)
#define PAPI_L3_ICH (PAPI_PRESET_MASK + 75)
#define PAPI_L1_ICA (PAPI_PRESET_MASK + 76)
#define PAPI_L2_ICA (PAPI_PRESET_MASK + 77)
#define PAPI_L3_ICA (PAPI_PRESET_MASK + 78)
#define PAPI_L1_ICR (PAPI_PRESET_MASK + 79)
#define PAPI_L2_ICR (PAPI_PRESET_MASK + 80)
#define PAPI_L3_ICR (PAPI_PRESET_MASK + 81)
#define PAPI_L1_ICW (PAPI_PRESET_MASK + 82)
#define PAPI_L2_ICW (PAPI_PRESET_MASK + 83)
#define PAPI_L3_ICW (PAPI_PRESET_MASK + 84)
#define PAPI_L1_TCH (PAPI_PRESET_MASK + 85)
#define PAPI_L2_TCH (PAPI_PRESET_MASK + 86)
#define PAPI_L3_TCH (PAPI_PRESET_MASK + 87)
#define PAPI_L1_TCA (PAPI_PRESET_MASK + 88)
#define PAPI_L2_TCA (PAPI_PRESET_MASK + 89)
#define PAPI_L3_TCA (PAPI_PRESET_MASK + 90)
#define PAPI_L1_TCR (PAPI_PRESET_MASK + 91)
#define PAPI_L2_TCR (PAPI_PRESET_MASK + 92)
#define PAPI_L3_TCR (PAPI_PRESET_MASK + 93)
#define PAPI_L1_TCW (PAPI_PRESET_MASK + 94)
#define PAPI_L2_TCW (PAPI_PRESET_MASK + 95)
#define PAPI_L3_TCW (PAPI_PRESET_MASK + 96)
#define PAPI_FML_INS (PAPI_PRESET_MASK + 97)
#define PAPI_FAD_INS (PAPI_PRESET_MASK + 98)
#define PAPI_FDV_INS (PAPI_PRESET_MASK + 99)
#define PAPI_FSQ_INS (PAPI_PRESET_MASK + 100)
#define PAPI_FNV_INS (PAPI_PRESET_MASK + 101)
#define PAPI_FP_OPS (PAPI_PRESET_MASK + 102)
#define PAPI_SP_OPS (PAPI_PRESET_MASK + 103)
#define PAPI_DP_OPS (PAPI_PRESET_MASK + 104)
#define PAPI_VEC_SP (PAPI_PRESET_MASK + 105)
#define PAPI_VEC_DP (PAPI_PRESET_MASK + 106)
#define PAPI_REF_CYC (PAPI_PRESET_MASK + 107)

#define long_long long long

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int PAPI_hl_region_begin(const char* region);
/* Records the counts since the region began, and leaves it open. */
int PAPI_hl_read(const char* region);
int PAPI_hl_region_end(const char* region);
/* Gives up this thread's counters until its next region. */
int PAPI_hl_stop(void);

int PAPI_library_init(int version);
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
char* PAPI_strerror(int code);
void PAPI_perror(const char* text);
int PAPI_set_debug(int level);
int PAPI_set_domain(int domain);
int PAPI_set_granularity(int granularity);
int PAPI_num_components(void);
int PAPI_get_component_index(const char* name);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);

int PAPI_thread_init(unsigned long (*get_id)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);
int PAPI_set_thr_specific(int tag, void* value);
int PAPI_get_thr_specific(int tag, void** value);

int PAPI_query_event(int code);
int PAPI_query_named_event(const char* name);
int PAPI_event_name_to_code(const char* name, int* code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char* name);
/* Of the presets. */
int PAPI_enum_event(int* code, int modifier);

int PAPI_create_eventset(int* set);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int* set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_get_eventset_component(int set);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);
int PAPI_add_event(int set, int code);
int PAPI_add_named_event(int set, const char* name);
/* If one but the first fails, these two return how many succeeded. */
int PAPI_add_events(int set, int* codes, int count);
int PAPI_remove_events(int set, int* codes, int count);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char* name);
int PAPI_num_events(int set);
int PAPI_list_events(int set, int* codes, int* count);
int PAPI_state(int set, int* state);

int PAPI_start(int set);
int PAPI_read(int set, long long* values);
int PAPI_read_ts(int set, long long* values, long long* cycles);
int PAPI_accum(int set, long long* values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long* values);

long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* These return PAPI_ENOSUPP. */
typedef void (*PAPI_overflow_handler_t)(int set, void* address, long long vector, void* context);
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_attach(int set, unsigned long thread);
int PAPI_detach(int set);
int PAPI_write(int set, long long* values);
int PAPI_get_opt(int option, void* value);
int PAPI_set_opt(int option, void* value);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
