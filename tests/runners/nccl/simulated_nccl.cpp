// CUDA's driver and NCCL as one library, over MPI and host memory, so that the NCCL program runs with no GPU.
//
// Everything finishes as late as the documentation allows: an NCCL call stays in progress for some polls, and
// work on the stream happens only while the stream is queried. A call that breaks a documented rule aborts.
//
// SIMULATED_GPUS is the number of devices, or "own" for one that differs from rank to rank.
// SIMULATED_FAULT plants a fault on rank 1.
#include <cuda.h>
#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace {

// A step is called until it returns true.
using Step = std::function<bool()>;

std::deque<Step> queue;
Step unlaunched;
int polls_to_settle = 0;
bool initialised = false;
CUcontext current_context = nullptr;
bool finalised = false;
MPI_Comm ranks = MPI_COMM_NULL;
std::vector<MPI_Request> requests;
bool in_group = false;
std::vector<std::function<void()>> grouped;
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

CUresult copy_later(void* to, const void* from, size_t size) {
  queue.emplace_back([=] {
    std::memcpy(to, from, size);
    return true;
  });
  return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr)
void* memory_at(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

ncclResult_t in_progress() {
  require(polls_to_settle == 0, "a call must settle before the next");
  polls_to_settle = 3;
  return ncclInProgress;
}

ncclResult_t enqueue(std::function<void()> begin) {
  unlaunched = [begin = std::move(begin), begun = false]() mutable {
    if (planted("link-down") || planted("stall")) return false;
    if (!std::exchange(begun, true)) {
      requests.clear();
      begin();
    }
    int done = 0;
    for (int test = 0; test < 128 && done == 0; ++test)
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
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

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "simulated";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned int) {
  initialised = true;
  return setting("SIMULATED_GPUS") == "0" ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  require(initialised, "cuInit comes first");
  const std::string_view gpus = setting("SIMULATED_GPUS");
  *count = gpus == "own" ? 1 : gpus.front() - '0';
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  int count = 0;
  cuDeviceGetCount(&count);
  *device = ordinal;
  return ordinal < count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

extern "C" CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  uuid->bytes[15] = static_cast<char>(setting("SIMULATED_GPUS") == "own" ? own_rank() : device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  *context = reinterpret_cast<CUcontext>(&current_context);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  require(size > 0, "the driver allocates no empty buffer");
  *address = reinterpret_cast<CUdeviceptr>(std::malloc(size));
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  require(queue.empty() && !unlaunched, "memory must outlive the work on it");
  std::free(memory_at(address));
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  require(current_context != nullptr, "a stream belongs to the context that was set before");
  require(flags == CU_STREAM_NON_BLOCKING, "the stream does not wait for the default one");
  *stream = reinterpret_cast<CUstream>(&queue);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
  return copy_later(memory_at(to), from, size);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  return copy_later(to, memory_at(from), size);
}

CUresult cuStreamQuery(CUstream) {
  if (queue.empty()) return CUDA_SUCCESS;
  if (planted("device-fault")) return CUDA_ERROR_ECC_UNCORRECTABLE;
  if (queue.front()()) queue.pop_front();
  return CUDA_ERROR_NOT_READY;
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
  // As NCCL reads it.
  const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
  ncclConfig_t read = defaults;
  std::memcpy(&read, config, std::min(config->size, sizeof read));
  require(read.magic == defaults.magic && read.version >= NCCL_VERSION(2, 14, 0) && read.blocking == 0 &&
              read.cgaClusterSize == defaults.cgaClusterSize && read.minCTAs == defaults.minCTAs,
          "the config is initialised, and asks only not to block");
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
  return enqueue([=] {
    MPI_Iallreduce(from, to, count, mpi_type(type), mpi_sum(type, reduction), ranks,
                   &requests.emplace_back());
  });
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t, cudaStream_t) {
  return enqueue([=] {
    MPI_Ireduce_scatter_block(from, to, count, mpi_type(type), mpi_sum(type, reduction), ranks,
                              &requests.emplace_back());
  });
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type, ncclComm_t,
                           cudaStream_t) {
  return enqueue([=] {
    MPI_Iallgather(from, count, mpi_type(type), to, count, mpi_type(type), ranks, &requests.emplace_back());
  });
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t, cudaStream_t) {
  return enqueue([=] {
    int size = 0;
    MPI_Type_size(mpi_type(type), &size);
    if (own_rank() == root) std::memcpy(to, from, count * size);
    MPI_Ibcast(to, count, mpi_type(type), root, ranks, &requests.emplace_back());
  });
}

ncclResult_t ncclGroupStart() {
  in_group = true;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer, ncclComm_t,
                      cudaStream_t) {
  require(in_group, "a rank that sends and receives does both in one group");
  grouped.emplace_back(
      [=] { MPI_Isend(from, count, mpi_type(type), peer, 0, ranks, &requests.emplace_back()); });
  return ncclSuccess;
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t, cudaStream_t) {
  require(in_group, "a rank that sends and receives does both in one group");
  grouped.emplace_back(
      [=] { MPI_Irecv(to, count, mpi_type(type), peer, 0, ranks, &requests.emplace_back()); });
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  require(std::exchange(in_group, false), "a group ends after it has started");
  return enqueue([calls = std::exchange(grouped, {})] {
    for (const auto& call : calls) call();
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
