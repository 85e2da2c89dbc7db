! Marks named stretches of a Fortran program, as <tally/region.h> does for C.
! Link with -ltally-region. Trailing blanks are no part of a name.
module tally_region
  implicit none
  interface
    subroutine tally_region_begin(name)
      character(len=*), intent(in) :: name
    end subroutine tally_region_begin

    subroutine tally_region_end(name)
      character(len=*), intent(in) :: name
    end subroutine tally_region_end
  end interface
end module tally_region
