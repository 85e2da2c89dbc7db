! Counts the event that its argument names, over a short and a long loop.
program sets
  implicit none
#include "f90papi.h"
  integer :: status, set, code, run, turn
  integer(8) :: values(1), before, after
  character(len=PAPI_MAX_STR_LEN) :: name
  integer, volatile :: sink

  status = PAPI_VER_CURRENT
  call PAPIf_library_init(status)
  if (status /= PAPI_VER_CURRENT) stop 1
  call get_command_argument(1, name)
  call PAPIf_event_name_to_code(name, code, status)
  call PAPIf_event_code_to_name(code, name, status)
  print '(a, l2)', trim(name), code == PAPI_TOT_INS
  set = PAPI_NULL
  call PAPIf_create_eventset(set, status)
  call PAPIf_add_event(set, code, status)
  if (status /= PAPI_OK) stop 2
  call PAPIf_get_real_usec(before)
  do run = 1, 3
    call PAPIf_start(set, status)
    do turn = 1, run * 100000
      sink = turn
    end do
    call PAPIf_stop(set, values, status)
    print '(i0)', values(1)
  end do
  call PAPIf_get_real_usec(after)
  if (after < before) stop 3
  call PAPIf_stop(set, values, status)
  if (status /= PAPI_ENOTRUN) stop 4
  call PAPIf_cleanup_eventset(set, status)
  call PAPIf_destroy_eventset(set, status)
  if (set /= PAPI_NULL) stop 5
  call PAPIf_shutdown()
end program
