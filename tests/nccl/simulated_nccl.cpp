// The CUDA and NCCL calls of the NCCL program, over MPI and host memory, so that its code runs with no GPU.
//
// Everything finishes as late as the documentation allows: an NCCL call stays in progress for some polls, and
// work on the stream happens only while the stream is queried. A call that breaks a documented rule aborts.
//
// SIMULATED_GPUS is the number of devices, or "own" for one that differs from rank to rank.
// SIMULATED_FAULT plants a fault on rank 1.
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <string_view>
#include <utility>

namespace {

// A step is called until it returns true.
using Step = std::function<bool()>;

std::deque<Step> queue;
Step unlaunched;
int polls_to_settle = 0;
int current_device = -1;
bool finalised = false;
MPI_Comm ranks = MPI_COMM_NULL;
MPI_Request request = MPI_REQUEST_NULL;
constexpr std::string_view unique_id = "made by rank 0";

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

bool planted(std::string_view fault) { return setting("SIMULATED_FAULT") == fault && own_rank() == 1; }

ncclResult_t in_progress() {
  require(polls_to_settle == 0, "a call must settle before the next");
  polls_to_settle = 3;
  return ncclInProgress;
}

ncclResult_t enqueue(std::function<void()> begin) {
  unlaunched = [begin = std::move(begin), begun = false]() mutable {
    if (planted("link-down") || planted("stall")) return false;
    if (!std::exchange(begun, true)) begin();
    int done = 0;
    for (int test = 0; test < 128 && done == 0; ++test) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  };
  return in_progress();
}

MPI_Datatype mpi_type(ncclDataType_t type) {
  return type == ncclFloat32 ? MPI_FLOAT : type == ncclInt64 ? MPI_INT64_T : MPI_UINT16_T;
}

// CUDA's own host arithmetic, so that the oracle's 16-bit encodings meet an independent one.
template <typename Narrow>
void add(void* from, void* to, int* count, MPI_Datatype*) {
  for (int index = 0; index < *count; ++index) {
    Narrow& sum = static_cast<Narrow*>(to)[index];
    sum = Narrow(static_cast<float>(sum) + static_cast<float>(static_cast<Narrow*>(from)[index]));
  }
}

MPI_Op mpi_sum(ncclDataType_t type, ncclRedOp_t reduction) {
  require(reduction == ncclSum, "reductions are sums");
  MPI_Op sum = MPI_SUM;
  if (type == ncclFloat16) MPI_Op_create(add<__half>, 1, &sum);
  if (type == ncclBfloat16) MPI_Op_create(add<__nv_bfloat16>, 1, &sum);
  return sum;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t) { return "simulated CUDA error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  const std::string_view gpus = setting("SIMULATED_GPUS");
  *count = gpus == "own" ? 1 : gpus.front() - '0';
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  int count = 0;
  cudaGetDeviceCount(&count);
  current_device = device;
  return device < count ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  properties->uuid.bytes[15] = static_cast<char>(setting("SIMULATED_GPUS") == "own" ? own_rank() : device);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t size) {
  *address = std::malloc(size);
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  require(queue.empty() && !unlaunched, "memory must outlive the work on it");
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned int) {
  require(current_device >= 0, "a stream belongs to the device that was set before");
  *stream = reinterpret_cast<cudaStream_t>(&queue);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind, cudaStream_t) {
  queue.emplace_back([=] {
    std::memcpy(to, from, size);
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t) {
  if (queue.empty()) return cudaSuccess;
  if (planted("device-fault")) return cudaErrorECCUncorrectable;
  if (queue.front()()) queue.pop_front();
  return cudaErrorNotReady;
}

const char* ncclGetErrorString(ncclResult_t) { return "simulated NCCL error"; }

const char* ncclGetLastError(ncclComm_t) { return "its detail"; }

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION(2, 14, 3);
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  require(own_rank() == 0, "one rank makes the id");
  unique_id.copy(id->internal, unique_id.size());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  require(id.internal == unique_id, "every rank has the same id");
  require(config->size == sizeof *config && config->blocking == 0, "the config is initialised, nonblocking");
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &ranks);
  *communicator = reinterpret_cast<ncclComm_t>(&ranks);
  return in_progress();
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* state) {
  if (polls_to_settle > 0) --polls_to_settle;
  if (polls_to_settle == 0 && unlaunched) queue.push_back(std::exchange(unlaunched, nullptr));
  *state = polls_to_settle > 0 ? ncclInProgress : ncclSuccess;
  if (*state == ncclSuccess && planted("failed-init")) *state = ncclSystemError;
  // Only after the call has settled, when nothing but the wait for the stream is left to notice.
  static int polls_in_flight = 0;
  if (planted("link-down") && !queue.empty() && ++polls_in_flight > 3) *state = ncclRemoteError;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t, cudaStream_t) {
  return enqueue(
      [=] { MPI_Iallreduce(from, to, count, mpi_type(type), mpi_sum(type, reduction), ranks, &request); });
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t, cudaStream_t) {
  return enqueue([=] {
    MPI_Ireduce_scatter_block(from, to, count, mpi_type(type), mpi_sum(type, reduction), ranks, &request);
  });
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type, ncclComm_t,
                           cudaStream_t) {
  return enqueue(
      [=] { MPI_Iallgather(from, count, mpi_type(type), to, count, mpi_type(type), ranks, &request); });
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t, cudaStream_t) {
  return enqueue([=] {
    int size = 0;
    MPI_Type_size(mpi_type(type), &size);
    if (own_rank() == root) std::memcpy(to, from, count * size);
    MPI_Ibcast(to, count, mpi_type(type), root, ranks, &request);
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t) {
  finalised = true;
  return in_progress();
}

ncclResult_t ncclCommDestroy(ncclComm_t) {
  require(finalised && polls_to_settle == 0, "finalising must settle before the communicator is destroyed");
  MPI_Comm_free(&ranks);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t) {
  require(ranks != MPI_COMM_NULL, "a destroyed communicator is not used");
  queue.clear();
  return ncclSuccess;
}
