// The few calls of CUDA's driver and of NCCL that the program makes. They are declared here and loaded at run
// time, so that neither building nor running needs a CUDA toolkit.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <string>

namespace tunefork::collectives {

// Throws std::runtime_error if the library does not load. It stays loaded, since it may have started threads.
class SharedLibrary {
 public:
  // Becomes a pointer to whichever function it is assigned to.
  struct Symbol {
    void* address;
    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
  };

  explicit SharedLibrary(std::string file);
  // Throws std::runtime_error if it has none of that name.
  Symbol operator[](const char* name) const;

 private:
  std::string file_;
  void* handle_;
};

// As in cuda.h. Every call returns a CUresult; contexts and streams are opaque pointers.
struct Cuda {
  static constexpr int success = 0;
  static constexpr int not_ready = 600;
  static constexpr unsigned non_blocking_stream = 1;
  using Uuid = std::array<char, 16>;

  SharedLibrary library{"libcuda.so.1"};
  int (*init)(unsigned flags) = library["cuInit"];
  int (*error_string)(int status, const char** text) = library["cuGetErrorString"];
  int (*device_count)(int* count) = library["cuDeviceGetCount"];
  int (*device)(int* device, int ordinal) = library["cuDeviceGet"];
  int (*uuid)(Uuid* uuid, int device) = library["cuDeviceGetUuid_v2"];  // under MIG, that of the slice
  int (*retain_primary_context)(void** context, int device) = library["cuDevicePrimaryCtxRetain"];
  int (*set_context)(void* context) = library["cuCtxSetCurrent"];
  int (*create_stream)(void** stream, unsigned flags) = library["cuStreamCreate"];
  int (*query_stream)(void* stream) = library["cuStreamQuery"];
  int (*destroy_stream)(void* stream) = library["cuStreamDestroy_v2"];
  // A CUdeviceptr is a number of the size of a pointer, and NCCL takes it as one.
  int (*allocate)(void** address, std::size_t bytes) = library["cuMemAlloc_v2"];
  int (*free)(void* address) = library["cuMemFree_v2"];
  int (*to_device)(void* to, const void* from, std::size_t bytes,
                   void* stream) = library["cuMemcpyHtoDAsync_v2"];
  int (*to_host)(void* to, const void* from, std::size_t bytes,
                 void* stream) = library["cuMemcpyDtoHAsync_v2"];
};

// As in nccl.h, from 2.14, which brought nonblocking communicators. Calls return an ncclResult_t.
struct Nccl {
  static constexpr int success = 0;
  static constexpr int in_progress = 7;
  static constexpr int sum = 0;
  static constexpr int int64 = 4;
  static constexpr int float16 = 6;
  static constexpr int float32 = 7;
  static constexpr int bfloat16 = 9;
  using UniqueId = std::array<char, 128>;

  // Later releases go by the size and the version, and give the fields that they have added their defaults.
  struct Config {
    std::size_t size = sizeof(Config);
    unsigned magic = 0xcafebeef;
    unsigned version = 21400;
    int blocking = 0;
    int next_field = INT_MIN;  // "not set", for a release that reads the padding
  };

  SharedLibrary library;
  const char* (*error_string)(int status) = library["ncclGetErrorString"];
  const char* (*last_error)(void* communicator) = library["ncclGetLastError"];
  int (*version)(int* code) = library["ncclGetVersion"];
  int (*unique_id)(UniqueId* id) = library["ncclGetUniqueId"];
  int (*init_rank)(void** communicator, int ranks, UniqueId id, int rank,
                   Config* config) = library["ncclCommInitRankConfig"];
  int (*async_error)(void* communicator, int* state) = library["ncclCommGetAsyncError"];
  int (*finalize)(void* communicator) = library["ncclCommFinalize"];
  int (*destroy)(void* communicator) = library["ncclCommDestroy"];
  int (*abort)(void* communicator) = library["ncclCommAbort"];
  int (*all_reduce)(const void* from, void* to, std::size_t count, int type, int reduction,
                    void* communicator, void* stream) = library["ncclAllReduce"];
  int (*reduce_scatter)(const void* from, void* to, std::size_t count, int type, int reduction,
                        void* communicator, void* stream) = library["ncclReduceScatter"];
  int (*all_gather)(const void* from, void* to, std::size_t count, int type, void* communicator,
                    void* stream) = library["ncclAllGather"];
  int (*broadcast)(const void* from, void* to, std::size_t count, int type, int root, void* communicator,
                   void* stream) = library["ncclBroadcast"];
  int (*group_start)() = library["ncclGroupStart"];
  int (*group_end)() = library["ncclGroupEnd"];
  int (*send)(const void* from, std::size_t count, int type, int peer, void* communicator,
              void* stream) = library["ncclSend"];
  int (*receive)(void* to, std::size_t count, int type, int peer, void* communicator,
                 void* stream) = library["ncclRecv"];
};

}  // namespace tunefork::collectives
