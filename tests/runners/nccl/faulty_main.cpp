// The MPI program with a fault planted on rank 1: PROGRAM FAULT ARGUMENTS...
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <utility>

#include "runners/nccl/mpi_transport.h"
#include "runners/nccl/program.h"
#include "runners/nccl/world.h"

namespace tunefork::collectives {
namespace {

class FaultyTransport final : public Transport {
 public:
  explicit FaultyTransport(std::string fault) : fault_(std::move(fault)) {}

  Traits open(const World& world) override {
    if (world.rank() != 1 && fault_ != "block-everywhere") fault_.clear();
    if (fault_ == "block-everywhere") std::this_thread::sleep_for(std::chrono::hours(1));
    return real_->open(world);
  }

  void load(const Operation& operation, Bytes source, Bytes destination) override {
    element_size_ = size_of(operation.dtype);
    untouched_ = destination;
    runs_ = 0;
    real_->load(operation, std::move(source), std::move(destination));
  }

  void start() override {
    ++runs_;
    if (fault_ != "stall") real_->start();
  }

  bool done() override {
    if (fault_ == "asynchronous-error") throw std::runtime_error("the link\nwent down");
    return fault_ != "stall" && real_->done();
  }

  Bytes fetch() override {
    if (fault_ == "deliver-nothing") return untouched_;
    Bytes bytes = real_->fetch();
    if (fault_ == "corrupt-last" || (fault_ == "corrupt-repeats" && runs_ > 1)) {
      bytes[bytes.size() - element_size_] ^= std::byte{1};
    }
    return bytes;
  }

  void close() override { real_->close(); }

  void abort() noexcept override {
    if (!fault_.empty()) std::fputs("faulty transport aborted\n", stderr);
    // mpiexec drops output that it has not yet forwarded when a rank aborts.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

 private:
  std::string fault_;
  std::unique_ptr<Transport> real_ = make_mpi_transport();
  std::size_t element_size_ = 0;
  int runs_ = 0;
  Bytes untouched_;
};

}  // namespace
}  // namespace tunefork::collectives

int main(int argc, char** argv) {
  if (argc < 2) return 1;
  tunefork::collectives::FaultyTransport transport(argv[1]);
  return tunefork::collectives::run_program({argv + 2, argv + argc}, transport);
}
