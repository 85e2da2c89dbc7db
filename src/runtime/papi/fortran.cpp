// PAPI's calls as Fortran makes them: all by reference, with the status last but for the lengths of
// texts.

#include <tally/papi/papi.h>

#include <cstring>
#include <string_view>

#include "runtime/regions/fortran_name.h"

using tally::meter::FortranName;

#pragma GCC visibility push(default)
extern "C" {

void papif_hl_region_begin_(const char* region, int* status, unsigned length) {
  *status = PAPI_hl_region_begin(FortranName(region, length).c_str());
}
void papif_hl_read_(const char* region, int* status, unsigned length) {
  *status = PAPI_hl_read(FortranName(region, length).c_str());
}
void papif_hl_region_end_(const char* region, int* status, unsigned length) {
  *status = PAPI_hl_region_end(FortranName(region, length).c_str());
}
void papif_hl_stop_(int* status) { *status = PAPI_hl_stop(); }
void papif_is_initialized_(int* status) { *status = PAPI_is_initialized(); }
void papif_multiplex_init_(int* status) { *status = PAPI_multiplex_init(); }
void papif_register_thread_(int* status) { *status = PAPI_register_thread(); }
void papif_unregister_thread_(int* status) { *status = PAPI_unregister_thread(); }
void papif_num_hwctrs_(int* status) { *status = PAPI_num_hwctrs(); }

void papif_library_init_(int* version) { *version = PAPI_library_init(*version); }
void papif_shutdown_() { PAPI_shutdown(); }
void papif_perror_(const char* text, unsigned length) {
  PAPI_perror(FortranName(text, length).c_str());
}
void papif_thread_init_(unsigned long (*get_id)(), int* status) {
  *status = PAPI_thread_init(get_id);
}
void papif_thread_id_(unsigned long* id) { *id = PAPI_thread_id(); }
void papif_set_debug_(const int* value, int* status) { *status = PAPI_set_debug(*value); }
void papif_set_domain_(const int* value, int* status) { *status = PAPI_set_domain(*value); }
void papif_set_granularity_(const int* value, int* status) {
  *status = PAPI_set_granularity(*value);
}
void papif_num_cmp_hwctrs_(const int* value, int* status) { *status = PAPI_num_cmp_hwctrs(*value); }
void papif_lock_(const int* value, int* status) { *status = PAPI_lock(*value); }
void papif_unlock_(const int* value, int* status) { *status = PAPI_unlock(*value); }
void papif_query_event_(const int* value, int* status) { *status = PAPI_query_event(*value); }

void papif_query_named_event_(const char* name, int* status, unsigned length) {
  *status = PAPI_query_named_event(FortranName(name, length).c_str());
}
void papif_event_name_to_code_(const char* name, int* code, int* status, unsigned length) {
  *status = PAPI_event_name_to_code(FortranName(name, length).c_str(), code);
}
void papif_event_code_to_name_(const int* code, char* name, int* status, unsigned length) {
  char text[PAPI_MAX_STR_LEN] = "";
  *status = PAPI_event_code_to_name(*code, text);
  std::memset(name, ' ', length);
  std::string_view(text).copy(name, length);
}
void papif_enum_event_(int* code, const int* modifier, int* status) {
  *status = PAPI_enum_event(code, *modifier);
}

void papif_create_eventset_(int* set, int* status) { *status = PAPI_create_eventset(set); }
void papif_destroy_eventset_(int* set, int* status) { *status = PAPI_destroy_eventset(set); }
void papif_cleanup_eventset_(const int* set, int* status) { *status = PAPI_cleanup_eventset(*set); }
void papif_set_multiplex_(const int* set, int* status) { *status = PAPI_set_multiplex(*set); }
void papif_get_multiplex_(const int* set, int* status) { *status = PAPI_get_multiplex(*set); }
void papif_num_events_(const int* set, int* status) { *status = PAPI_num_events(*set); }
void papif_start_(const int* set, int* status) { *status = PAPI_start(*set); }
void papif_reset_(const int* set, int* status) { *status = PAPI_reset(*set); }
void papif_add_event_(const int* set, const int* value, int* status) {
  *status = PAPI_add_event(*set, *value);
}
void papif_remove_event_(const int* set, const int* value, int* status) {
  *status = PAPI_remove_event(*set, *value);
}
void papif_assign_eventset_component_(const int* set, const int* value, int* status) {
  *status = PAPI_assign_eventset_component(*set, *value);
}
void papif_add_events_(const int* set, int* codes, const int* count, int* status) {
  *status = PAPI_add_events(*set, codes, *count);
}
void papif_remove_events_(const int* set, int* codes, const int* count, int* status) {
  *status = PAPI_remove_events(*set, codes, *count);
}
void papif_add_named_event_(const int* set, const char* name, int* status, unsigned length) {
  *status = PAPI_add_named_event(*set, FortranName(name, length).c_str());
}
void papif_remove_named_event_(const int* set, const char* name, int* status, unsigned length) {
  *status = PAPI_remove_named_event(*set, FortranName(name, length).c_str());
}
void papif_list_events_(const int* set, int* codes, int* count, int* status) {
  *status = PAPI_list_events(*set, codes, count);
}
void papif_state_(const int* set, int* state, int* status) { *status = PAPI_state(*set, state); }
void papif_read_(const int* set, long long* values, int* status) {
  *status = PAPI_read(*set, values);
}
void papif_accum_(const int* set, long long* values, int* status) {
  *status = PAPI_accum(*set, values);
}
void papif_stop_(const int* set, long long* values, int* status) {
  *status = PAPI_stop(*set, values);
}
void papif_write_(const int* set, long long* values, int* status) {
  *status = PAPI_write(*set, values);
}
void papif_read_ts_(const int* set, long long* values, long long* cycles, int* status) {
  *status = PAPI_read_ts(*set, values, cycles);
}

void papif_get_real_cyc_(long long* time) { *time = PAPI_get_real_cyc(); }
void papif_get_real_nsec_(long long* time) { *time = PAPI_get_real_nsec(); }
void papif_get_real_usec_(long long* time) { *time = PAPI_get_real_usec(); }
void papif_get_virt_cyc_(long long* time) { *time = PAPI_get_virt_cyc(); }
void papif_get_virt_nsec_(long long* time) { *time = PAPI_get_virt_nsec(); }
void papif_get_virt_usec_(long long* time) { *time = PAPI_get_virt_usec(); }
}
#pragma GCC visibility pop
