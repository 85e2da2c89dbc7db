program marked
  use tally_region
  implicit none
  character(len=20) :: padded = "step"
  integer :: round, status

  call tally_region_begin("solve")
  do round = 1, 4
    call tally_region_begin(padded)
    call tally_region_end("step")
  end do
  call PAPIf_hl_region_begin("papi", status)
  if (status /= 0) stop 1
  call PAPIf_hl_read("papi", status)
  call PAPIf_hl_region_end("papi", status)
  if (status /= 0) stop 2
  call PAPIf_hl_stop(status)
  call tally_region_end("solve")
end program marked
