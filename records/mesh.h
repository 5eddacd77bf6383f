// How a job is spread over devices.
#pragma once

#include <string>
#include <string_view>

namespace tunefork {

enum class Strategy {
  single,
  ddp,
  fsdp1,
  fsdp2,
  zero0,
  zero1,
  zero2,
  zero3,
  split,
  data_parallel,
  sharded_on_loading
};

// The ranks along each kind of parallelism. Context parallelism runs under Trainer's FSDP2, or as Ulysses
// under ZeRO. For the others transformers shards the model as it loads it.
struct Division {
  int context = 1;
  int tensors = 1;
  int experts = 1;  // they lie on the ranks of `tensors` and `shards`, or else on ranks of their own
  int shards = 1;
  int replicas = 1;  // of those shards

  bool operator==(const Division&) const = default;
};

struct Layout {
  Strategy strategy = Strategy::single;
  int devices = 1;
  Division division = {};

  bool operator==(const Layout&) const = default;
};

// How many devices lie along each kind of parallelism. Their product is the layout's devices.
struct Mesh {
  int replicas = 1;  // processes that each hold the whole model and its optimizer
  int shards = 1;    // processes that divide those among them
  int sharers = 1;   // processes that get the same rows, and each compute a part of each layer or of each row
  int threads = 1;   // copies of the model in one process
  int stages = 1;    // parts of the model in one process
};

enum class Wrapper { none, ddp, fsdp, deepspeed, data_parallel, transformers };

// All that is particular to one strategy, but for its arguments.
struct Parallelism {
  std::string_view prefix;  // of the number of devices, in ids
  std::string_view title;
  int Mesh::* axis;
  Wrapper wrapper = Wrapper::none;
  int version = 0;  // of FSDP, or ZeRO's stage
};

// Each on as many devices as it takes.
Layout divided(const Division& division);
Layout context_parallel(int context, int shards = 1);
Layout ulysses(int context, Strategy zero = Strategy::zero3, int shards = 1);

Parallelism parallelism_of(const Layout& layout);
Mesh mesh_of(const Layout& layout);

// Processes that the layout takes.
int ranks(const Layout& layout);
// Copies of the model that each get rows of their own.
int replicas(const Layout& layout);
// Processes that each get rows of their own, and which of them a rank is or works with.
int data_ranks(const Layout& layout);
int data_rank_of(const Layout& layout, int rank);
// Whether its processes come from a launcher such as torchrun, even if there is only one.
bool is_launched(const Layout& layout);
bool is_fsdp(const Layout& layout);
bool is_zero(const Layout& layout);  // stage 0 too
bool is_ulysses(const Layout& layout);
bool is_fsdp_or_zero(const Layout& layout);
bool is_sharded_on_loading(const Layout& layout);
// Whether no rank should keep all of the weights, gradients or optimizer's state. So too for ZeRO's stage 0.
bool is_sharded(const Layout& layout);
int zero_stage(const Layout& layout);

// As in a case id.
std::string name(const Layout& layout);

}  // namespace tunefork
