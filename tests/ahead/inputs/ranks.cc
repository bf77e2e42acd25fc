// Prints the bits of a sum. With an argument, it also checks the other calls, and failures.
#include <cmath>
#include <cstdio>
#include <ferry/mpi.hpp>

#define CHECK(condition) ((condition) ? 0 : (std::fprintf(stderr, "line %d\n", __LINE__), MPI_Abort(world, 1)))

template <class Work>
std::string failure_of(Work work) {
  try {
    work();
  } catch (const ferry::Error& error) {
    return std::string("Error: ") + error.what();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0, size = 0;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);

  std::size_t bad = -1;
  const auto term = [&](std::size_t i) {
    if (i == bad) throw std::domain_error("no such term");
    return std::sin(i * 0.37) * std::exp2(i % 61);
  };
  const double total = ferry::mpi::sum(world, 30011, term);
  CHECK(ferry::last_report().items <= 30011u / size + 1);
  CHECK(total == ferry::sum(30011, term));
  if (rank == 0) std::printf("%a\n", total);
  if (argc == 1) return MPI_Finalize();

  for (const std::size_t count : {0, 1, 3, 600001}) CHECK(ferry::mpi::sum(world, count, term) == ferry::sum(count, term));
  const std::vector<int> xs{1, 2, 3, 4, 5};
  CHECK(ferry::mpi::map(world, [](int x, int y) { return x > y; }, xs, 3) == std::vector<bool>({0, 0, 0, 1, 1}));
  const auto root = [](double x) { return std::sqrt(x); };
  const auto area = ferry::mpi::integrate(world, root, 0, 1);
  CHECK(area.converged && area.value == ferry::integrate(root, 0, 1).value);

  bad = 99;
  const std::string expected = rank == size - 1 ? "" : "Error: rank " + std::to_string(size - 1) + ": ";
  CHECK(failure_of([&] { ferry::mpi::sum(world, 100, term); }) == expected + "no such term");
  const std::string disagreement = failure_of([&] { ferry::mpi::sum(world, rank, term); });
  CHECK(size == 1 || disagreement.find("the ranks disagree") != std::string::npos);
  CHECK(ferry::mpi::sum(world, 99, term) == ferry::sum(99, term));
  if (rank == 0) std::puts("all agree");
  return MPI_Finalize();
}
