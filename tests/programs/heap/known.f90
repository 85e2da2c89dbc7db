subroutine fill(n)
  integer :: n
  real(8), allocatable :: values(:)
  allocate(values(n))
  values = 1
  print *, sum(values)
end subroutine

program known
  call fill(1000)
end program
