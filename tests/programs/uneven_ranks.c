// An MPI program in which rank 1 does three times the work of the others, and only rank 0 reports.
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double work(int turns) {
  volatile double sum = 0;
  for (int i = 0; i < turns; i++) sum += i;
  return sum;
}

__attribute__((noinline)) void print_total(double total) { printf("%.0f\n", total); }

int main(int argc, char** argv) {
  int rank = 0;
  double total = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double part = work(rank == 1 ? 300000 : 100000);
  MPI_Reduce(&part, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) print_total(total);
  return MPI_Finalize();
}
