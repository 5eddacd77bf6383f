#include "runners/nccl/mpi_transport.h"

#include <array>
#include <sstream>
#include <utility>

#include "runners/nccl/world.h"

namespace tunefork::collectives {
namespace {

// The first line only: MPICH goes on to list its build flags.
std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  const std::string whole = text.data();
  std::istringstream words(whole.substr(0, whole.find('\n')));
  std::string version;
  for (std::string word; words >> word;) version += (version.empty() ? "" : " ") + word;
  return version;
}

class MpiTransport final : public Transport {
 public:
  Traits open(const World& world) override {
    rank_ = world.rank();
    // On its own communicator, a collective that one rank never joins cannot be matched by a control message.
    check_mpi(MPI_Comm_idup(MPI_COMM_WORLD, &communicator_, &request_), "MPI_Comm_idup");
    world.deadline().wait([&] { return done(); });
    // Standard MPI has no 16-bit floats.
    return {.name = "mpi", .version = library_version(), .dtypes = {Dtype::float32, Dtype::int64}};
  }

  void load(const Operation& operation, Bytes source, Bytes destination) override {
    operation_ = operation;
    source_ = std::move(source);
    destination_ = std::move(destination);
    // MPI broadcasts in place.
    if (operation.collective == Collective::broadcast && operation.root == rank_) destination_ = source_;
  }

  void start() override {
    const void* from = source_.data();
    void* to = destination_.data();
    const int count = static_cast<int>(operation_.elements);
    MPI_Datatype type = operation_.dtype == Dtype::int64 ? MPI_INT64_T : MPI_FLOAT;
    switch (operation_.collective) {
      case Collective::all_reduce:
        return check_mpi(MPI_Iallreduce(from, to, count, type, MPI_SUM, communicator_, &request_),
                         "MPI_Iallreduce");
      case Collective::reduce_scatter:
        return check_mpi(MPI_Ireduce_scatter_block(from, to, count, type, MPI_SUM, communicator_, &request_),
                         "MPI_Ireduce_scatter_block");
      case Collective::all_gather:
        return check_mpi(MPI_Iallgather(from, count, type, to, count, type, communicator_, &request_),
                         "MPI_Iallgather");
      case Collective::broadcast:
        return check_mpi(MPI_Ibcast(to, count, type, operation_.root, communicator_, &request_),
                         "MPI_Ibcast");
      case Collective::all_to_all:
        return check_mpi(MPI_Ialltoall(from, count, type, to, count, type, communicator_, &request_),
                         "MPI_Ialltoall");
      case Collective::send_receive:
        check_mpi(MPI_Irecv(to, count, type, rank_behind(operation_, rank_), 0, communicator_, &request_),
                  "MPI_Irecv");
        return check_mpi(
            MPI_Isend(from, count, type, rank_ahead(operation_, rank_), 0, communicator_, &sending_),
            "MPI_Isend");
    }
  }

  bool done() override { return completed(request_) && completed(sending_); }

  Bytes fetch() override { return destination_; }

  void close() override { check_mpi(MPI_Comm_free(&communicator_), "MPI_Comm_free"); }

  // MPI forbids cancelling a collective. It ends with the process.
  void abort() noexcept override {}

 private:
  int rank_ = 0;
  MPI_Comm communicator_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
  MPI_Request sending_ = MPI_REQUEST_NULL;
  Operation operation_;
  Bytes source_;
  Bytes destination_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport() { return std::make_unique<MpiTransport>(); }

}  // namespace tunefork::collectives
