module solver
contains
  real function step(x)
    step = x * 0.5 + helper(x)
  contains
    real function helper(y)
      helper = sin(y)
    end function
  end function
end module

subroutine show(x)
  print *, x
end subroutine

program simulate
  use solver
  call show(step(real(command_argument_count())))
end program
