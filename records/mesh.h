// How a job is spread over devices.
#pragma once

#include <string>
#include <string_view>

namespace tunefork {

enum class Strategy { single, ddp, fsdp1, fsdp2, zero0, zero1, zero2, zero3, split, data_parallel };

struct Layout {
  Strategy strategy = Strategy::single;
  int devices = 1;

  bool operator==(const Layout&) const = default;
};

// How many devices lie along each kind of parallelism. Their product is the layout's devices.
struct Mesh {
  int replicas = 1;  // processes that each hold the whole model and its optimizer
  int shards = 1;    // processes that divide those among them
  int threads = 1;   // copies of the model in one process
  int stages = 1;    // parts of the model in one process
};

enum class Wrapper { none, ddp, fsdp, deepspeed, data_parallel };

// All that is particular to one strategy, but for its arguments.
struct Parallelism {
  std::string_view prefix;  // of the number of devices, in ids
  std::string_view title;
  int Mesh::* axis;
  Wrapper wrapper = Wrapper::none;
  int version = 0;  // of FSDP, or ZeRO's stage
};

Parallelism parallelism_of(const Layout& layout);
Mesh mesh_of(const Layout& layout);

// Processes that the layout takes.
int ranks(const Layout& layout);
// Copies of the model that each get rows of their own.
int replicas(const Layout& layout);
// Whether its processes come from a launcher such as torchrun, even if there is only one.
bool is_launched(const Layout& layout);
bool is_fsdp(const Layout& layout);
bool is_zero(const Layout& layout);  // stage 0 too
bool is_fsdp_or_zero(const Layout& layout);
int zero_stage(const Layout& layout);

// As in a case id.
std::string name(const Layout& layout);

}  // namespace tunefork
