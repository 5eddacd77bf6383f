#include "runners/nccl/mpi_transport.h"
#include "runners/nccl/program.h"

int main(int argc, char** argv) {
  using namespace tunefork::collectives;
  return run_program({argv + 1, argv + argc}, *make_mpi_transport());
}
