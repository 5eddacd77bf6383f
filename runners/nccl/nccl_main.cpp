// The collectives program over NCCL, on GPU memory.
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nccl.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "runners/nccl/program.h"
#include "runners/nccl/world.h"

namespace tunefork::collectives {
namespace {

void check_cuda(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(fmt::format("{} failed: {}", call, cudaGetErrorString(status)));
}

// On a nonblocking communicator any call may answer ncclInProgress, which is no error.
void check_nccl(ncclResult_t status, std::string_view call) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  const std::string_view detail = ncclGetLastError(nullptr);
  throw std::runtime_error(
      fmt::format("{} failed: {}{}{}", call, ncclGetErrorString(status), detail.empty() ? "" : ": ", detail));
}

struct FreeMemory {
  void operator()(void* memory) const { cudaFree(memory); }
};
using DeviceMemory = std::unique_ptr<void, FreeMemory>;

struct DestroyStream {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, DestroyStream>;

// The n-th rank of a node takes the n-th visible device. A scheduler may instead show each rank only its own.
void select_device(const World& world) {
  const int local_rank = world.local_rank();
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess || devices == 0) {
    throw std::runtime_error(fmt::format(
        "no CUDA device: {}", status == cudaSuccess ? "none is visible" : cudaGetErrorString(status)));
  }
  const int device = local_rank % devices;

  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  const std::vector<cudaUUID_t> taken = world.gather(properties.uuid);
  for (int rank = 0; rank < world.rank(); ++rank) {
    if (std::memcmp(taken[rank].bytes, properties.uuid.bytes, sizeof properties.uuid.bytes) != 0) continue;
    throw std::runtime_error(fmt::format(
        "too few GPUs: {} visible, and NCCL cannot share device {} with rank {}", devices, device, rank));
  }
  check_cuda(cudaSetDevice(device), "cudaSetDevice");
}

std::string library_version() {
  int code = 0;
  check_nccl(ncclGetVersion(&code), "ncclGetVersion");
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

ncclDataType_t nccl_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::float32: return ncclFloat32;
    case Dtype::int64: return ncclInt64;
    case Dtype::bfloat16: return ncclBfloat16;
    case Dtype::float16: return ncclFloat16;
  }
  throw std::logic_error(fmt::format("dtype {} is unknown", static_cast<int>(dtype)));
}

class NcclTransport final : public Transport {
 public:
  // Before the members go: cudaFree may wait for a kernel that only the abort can end.
  ~NcclTransport() override { abort(); }

  Traits open(const World& world) override {
    deadline_ = &world.deadline();
    select_device(world);
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
    stream_.reset(stream);

    ncclUniqueId id{};
    if (world.rank() == 0) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    id = world.gather(id).front();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    settle(ncclCommInitRankConfig(&communicator_, world.ranks(), id, world.rank(), &config),
           "ncclCommInitRankConfig");
    return {.name = "nccl",
            .version = library_version(),
            .dtypes = {Dtype::float32, Dtype::int64, Dtype::bfloat16, Dtype::float16},
            .timed_runs = 10,
            .saturating_bytes = std::size_t{32} << 20};
  }

  void load(const Operation& operation, Bytes source, Bytes destination) override {
    operation_ = operation;
    upload(source, source_);
    upload(destination, destination_);
  }

  void start() override {
    const void* from = source_.get();
    void* to = destination_.get();
    const std::size_t count = operation_.elements;
    const ncclDataType_t type = nccl_type(operation_.dtype);
    cudaStream_t stream = stream_.get();
    switch (operation_.collective) {
      case Collective::all_reduce:
        return settle(ncclAllReduce(from, to, count, type, ncclSum, communicator_, stream), "ncclAllReduce");
      case Collective::reduce_scatter:
        return settle(ncclReduceScatter(from, to, count, type, ncclSum, communicator_, stream),
                      "ncclReduceScatter");
      case Collective::all_gather:
        return settle(ncclAllGather(from, to, count, type, communicator_, stream), "ncclAllGather");
      case Collective::broadcast:
        return settle(ncclBroadcast(from, to, count, type, operation_.root, communicator_, stream),
                      "ncclBroadcast");
    }
  }

  bool done() override {
    const cudaError_t status = cudaStreamQuery(stream_.get());
    if (status != cudaErrorNotReady) check_cuda(status, "cudaStreamQuery");
    // A network error leaves the stream waiting for ever, and shows only on the communicator.
    return settled("an asynchronous NCCL operation") && status == cudaSuccess;
  }

  Bytes fetch() override {
    Bytes bytes(destination_elements(operation_) * size_of(operation_.dtype));
    copy(bytes.data(), destination_.get(), bytes.size(), cudaMemcpyDeviceToHost);
    return bytes;
  }

  void close() override {
    settle(ncclCommFinalize(communicator_), "ncclCommFinalize");
    check_nccl(ncclCommDestroy(std::exchange(communicator_, nullptr)), "ncclCommDestroy");
    source_.reset();
    destination_.reset();
    stream_.reset();
  }

  void abort() noexcept override {
    if (communicator_ != nullptr) ncclCommAbort(std::exchange(communicator_, nullptr));
  }

 private:
  bool settled(std::string_view call) const {
    ncclResult_t state = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(communicator_, &state), "ncclCommGetAsyncError");
    check_nccl(state, call);
    return state == ncclSuccess;
  }

  // Until a call has settled its kernel may not be on the stream yet, and an idle stream would look done.
  void settle(ncclResult_t status, std::string_view call) const {
    check_nccl(status, call);
    deadline_->wait([&] { return settled(call); });
  }

  // Plain cudaMemcpy may return before the data has landed, and is not ordered with a nonblocking stream.
  void copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
    check_cuda(cudaMemcpyAsync(to, from, size, kind, stream_.get()), "cudaMemcpyAsync");
    deadline_->wait([&] { return done(); });
  }

  // Into a member: a local would be freed while an error unwinds, and cudaFree may block until the abort.
  void upload(const Bytes& bytes, DeviceMemory& memory) {
    void* address = nullptr;
    check_cuda(cudaMalloc(&address, bytes.size()), "cudaMalloc");
    memory.reset(address);
    copy(address, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  }

  const Deadline* deadline_ = nullptr;
  ncclComm_t communicator_ = nullptr;
  Stream stream_;
  Operation operation_;
  DeviceMemory source_;
  DeviceMemory destination_;
};

}  // namespace

}  // namespace tunefork::collectives

int main(int argc, char** argv) {
  tunefork::collectives::NcclTransport transport;
  return tunefork::collectives::run_program({argv + 1, argv + argc}, transport);
}
