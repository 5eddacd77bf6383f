// The collectives program over NCCL, on GPU memory. Its first argument is NCCL's library, as a path or as a
// name for the loader. Given nothing else, it only tries to load that, and prints why it cannot.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include "runners/nccl/libraries.h"
#include "runners/nccl/program.h"
#include "runners/nccl/world.h"

namespace tunefork::collectives {
namespace {

int nccl_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::float32: return Nccl::float32;
    case Dtype::int64: return Nccl::int64;
    case Dtype::bfloat16: return Nccl::bfloat16;
    case Dtype::float16: return Nccl::float16;
  }
  throw std::logic_error(fmt::format("dtype {} is unknown", static_cast<int>(dtype)));
}

class NcclTransport final : public Transport {
 public:
  explicit NcclTransport(std::string library) : library_(std::move(library)) {}
  // Before the members go: freeing memory may wait for a kernel that only the abort can end.
  ~NcclTransport() override { abort(); }

  Traits open(const World& world) override {
    deadline_ = &world.deadline();
    rank_ = world.rank();
    cuda_ = std::make_unique<Cuda>();
    nccl_ = std::make_unique<Nccl>(Nccl{SharedLibrary(library_)});
    select_device(world);
    void* stream = nullptr;
    check_cuda(cuda_->create_stream(&stream, Cuda::non_blocking_stream), "cuStreamCreate");
    stream_ = {stream, cuda_->destroy_stream};

    Nccl::UniqueId id{};
    if (world.rank() == 0) check_nccl(nccl_->unique_id(&id), "ncclGetUniqueId");
    id = world.gather(id).front();
    Nccl::Config config;
    settle(nccl_->init_rank(&communicator_, world.ranks(), id, world.rank(), &config),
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
    const int type = nccl_type(operation_.dtype);
    void* stream = stream_.get();
    switch (operation_.collective) {
      case Collective::all_reduce:
        return settle(nccl_->all_reduce(from, to, count, type, Nccl::sum, communicator_, stream),
                      "ncclAllReduce");
      case Collective::reduce_scatter:
        return settle(nccl_->reduce_scatter(from, to, count, type, Nccl::sum, communicator_, stream),
                      "ncclReduceScatter");
      case Collective::all_gather:
        return settle(nccl_->all_gather(from, to, count, type, communicator_, stream), "ncclAllGather");
      case Collective::broadcast:
        return settle(nccl_->broadcast(from, to, count, type, operation_.root, communicator_, stream),
                      "ncclBroadcast");
      // As torch does it. NCCL has a call for it only from 2.28.
      case Collective::all_to_all:
        check_nccl(nccl_->group_start(), "ncclGroupStart");
        for (int peer = 0; peer < operation_.ranks; ++peer) exchange_share(peer, peer, peer);
        return settle(nccl_->group_end(), "ncclGroupEnd");
      case Collective::send_receive:
        check_nccl(nccl_->group_start(), "ncclGroupStart");
        exchange_share(0, rank_ahead(operation_, rank_), rank_behind(operation_, rank_));
        return settle(nccl_->group_end(), "ncclGroupEnd");
    }
  }

  bool done() override {
    const int status = cuda_->query_stream(stream_.get());
    if (status != Cuda::not_ready) check_cuda(status, "cuStreamQuery");
    // A network error leaves the stream waiting for ever, and shows only on the communicator.
    return settled("an asynchronous NCCL operation") && status == Cuda::success;
  }

  Bytes fetch() override {
    Bytes bytes(destination_elements(operation_) * size_of(operation_.dtype));
    await_copy(cuda_->to_host(bytes.data(), destination_.get(), bytes.size(), stream_.get()));
    return bytes;
  }

  void close() override {
    settle(nccl_->finalize(communicator_), "ncclCommFinalize");
    check_nccl(nccl_->destroy(std::exchange(communicator_, nullptr)), "ncclCommDestroy");
    source_.reset();
    destination_.reset();
    stream_.reset();
  }

  void abort() noexcept override {
    if (communicator_ != nullptr) nccl_->abort(std::exchange(communicator_, nullptr));
  }

 private:
  using Owned = std::unique_ptr<void, int (*)(void*)>;  // with the driver's call that releases it

  std::string cuda_error(int status) const {
    const char* text = nullptr;
    cuda_->error_string(status, &text);
    return text == nullptr ? fmt::format("CUDA error {}", status) : fmt::format("CUDA error: {}", text);
  }

  void check_cuda(int status, std::string_view call) const {
    if (status != Cuda::success)
      throw std::runtime_error(fmt::format("{} failed: {}", call, cuda_error(status)));
  }

  // On a nonblocking communicator any call may answer that it is in progress, which is no error.
  void check_nccl(int status, std::string_view call) const {
    if (status == Nccl::success || status == Nccl::in_progress) return;
    const std::string_view detail = nccl_->last_error(nullptr);
    throw std::runtime_error(fmt::format("{} failed: {}{}{}", call, nccl_->error_string(status),
                                         detail.empty() ? "" : ": ", detail));
  }

  // The n-th rank of a node takes the n-th visible device. A scheduler may instead show each rank only its
  // own.
  void select_device(const World& world) const {
    const int local_rank = world.local_rank();
    int devices = 0;
    int status = cuda_->init(0);
    if (status == Cuda::success) status = cuda_->device_count(&devices);
    if (status != Cuda::success || devices == 0) {
      throw std::runtime_error(fmt::format("no CUDA device: {}",
                                           status == Cuda::success ? "none is visible" : cuda_error(status)));
    }
    int device = 0;
    check_cuda(cuda_->device(&device, local_rank % devices), "cuDeviceGet");

    Cuda::Uuid uuid{};
    check_cuda(cuda_->uuid(&uuid, device), "cuDeviceGetUuid");
    const std::vector<Cuda::Uuid> taken = world.gather(uuid);
    if (const auto first = std::ranges::find(taken, uuid) - taken.begin(); first < world.rank()) {
      throw std::runtime_error(fmt::format(
          "too few GPUs: {} visible, and NCCL cannot share device {} with rank {}", devices, device, first));
    }
    // NCCL works in the primary context of the device whose context is current.
    void* context = nullptr;
    check_cuda(cuda_->retain_primary_context(&context, device), "cuDevicePrimaryCtxRetain");
    check_cuda(cuda_->set_context(context), "cuCtxSetCurrent");
  }

  std::string library_version() const {
    int code = 0;
    check_nccl(nccl_->version(&code), "ncclGetVersion");
    return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
  }

  bool settled(std::string_view call) const {
    int state = Nccl::success;
    check_nccl(nccl_->async_error(communicator_, &state), "ncclCommGetAsyncError");
    check_nccl(state, call);
    return state == Nccl::success;
  }

  // Until a call has settled its kernel may not be on the stream yet, and an idle stream would look done.
  void settle(int status, std::string_view call) const {
    check_nccl(status, call);
    deadline_->wait([&] { return settled(call); });
  }

  // Inside a group, since a send alone waits for its receive.
  void exchange_share(int share, int receiver, int sender) const {
    const std::size_t count = operation_.elements;
    const std::size_t offset = share * count * size_of(operation_.dtype);
    const int type = nccl_type(operation_.dtype);
    check_nccl(nccl_->send(static_cast<const std::byte*>(source_.get()) + offset, count, type, receiver,
                           communicator_, stream_.get()),
               "ncclSend");
    check_nccl(nccl_->receive(static_cast<std::byte*>(destination_.get()) + offset, count, type, sender,
                              communicator_, stream_.get()),
               "ncclRecv");
  }

  // A plain copy may return before the data has landed, and is not ordered with a nonblocking stream.
  void await_copy(int status) {
    check_cuda(status, "cuMemcpyAsync");
    deadline_->wait([&] { return done(); });
  }

  // Into a member: a local would be freed while an error unwinds, and that may block until the abort.
  void upload(const Bytes& bytes, Owned& memory) {
    void* address = nullptr;
    check_cuda(cuda_->allocate(&address, bytes.size()), "cuMemAlloc");
    memory = {address, cuda_->free};
    await_copy(cuda_->to_device(address, bytes.data(), bytes.size(), stream_.get()));
  }

  std::string library_;
  std::unique_ptr<const Cuda> cuda_;
  std::unique_ptr<const Nccl> nccl_;
  const Deadline* deadline_ = nullptr;
  int rank_ = 0;
  void* communicator_ = nullptr;
  Owned stream_{nullptr, nullptr};
  Operation operation_;
  Owned source_{nullptr, nullptr};
  Owned destination_{nullptr, nullptr};
};

}  // namespace
}  // namespace tunefork::collectives

int main(int argc, char** argv) try {
  using namespace tunefork::collectives;
  if (argc < 2) throw std::runtime_error("the first argument must be NCCL's library, such as libnccl.so.2");
  if (argc == 2) {
    const Nccl loaded{SharedLibrary(argv[1])};
    return 0;
  }
  NcclTransport transport(argv[1]);
  return run_program({argv + 2, argv + argc}, transport);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
