// A Trace: what the ranks of one job observed. It holds no opinion.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/spool.h"
#include "records/job.h"

namespace tunefork {

// A tensor, widened to float32. A frozen tensor of more than `whole_tensor_limit` elements travels as
// every (elements / `sample_size`)th of them.
struct Array {
  std::vector<std::int64_t> shape;
  Floats values;
  std::string dtype;  // as the stack held it
};
inline constexpr std::int64_t whole_tensor_limit = 1 << 16;
inline constexpr std::int64_t sample_size = 4093;

// Keyed by the checkpoint's names, with every wrapper's prefix removed.
using Arrays = std::map<std::string, Array>;

// A module's output or the gradient of that, for all positions but the padding: [positions, width].
struct ModuleValues {
  std::string module;
  bool backward = false;
  Array values;
};

// Where a row lies in its padded or packed batch.
struct Offset {
  std::int64_t line = 0;
  std::int64_t column = 0;
};

// One forward pass: an entry of the row log.
struct MicroBatch {
  std::vector<Tokens> rows;  // without padding
  std::int64_t width = 0;    // with padding
  int replica = 0;           // under DataParallel, the device
  std::optional<Array> logits;
  std::string label_dtype;  // empty if the model got no labels
  double largest_label = 0;
  std::vector<ModuleValues> modules;  // in the order in which they came
  std::vector<Offset> offsets;        // of each row
  // 0 where dropout took an element away, and NaN where attention gives a token no share anyway. By the name
  // of the module that drew it, or "attention.N" for the shares of layer N.
  Arrays dropout_masks;
  std::int64_t own_width = 0;  // of this rank's part, under context parallelism
};

// One call of a model's `generate`.
struct Generated {
  std::vector<Tokens> prompts;
  std::vector<Tokens> continuations;  // with whatever follows the end token
  int after_batches = 0;              // of its step
};

// One run of a linear layer: of the first that the model calls, and with half precision or checkpointing, of
// all those in its blocks but adapters and routers.
struct Projection {
  std::string dtype;  // of its output
  int device = -1;    // -1 is the host
  bool builds_graph = true;
  std::string module;
  int block = -1;  // the transformer layer that holds it, if one does
};

using CallCounts = std::map<std::string, int>;  // by the function's name

// A forward pass's random generators, as digests.
struct RandomStates {
  std::string before;
  std::string after;
};

// What ran in place of the model's own arithmetic.
struct Launches {
  CallCounts forward;                   // of Triton kernels, as "module.function"
  CallCounts backward;                  // those within a backward pass
  CallCounts nodes;                     // of autograd's graph, by their names
  bool interpreted = false;             // by Triton's interpreter
  int generated = 0;                    // kernels that inductor has written so far
  std::set<std::string> on_by_default;  // Liger's switches
};

// What the job's settings did. Each is recorded only where the job has the setting.
struct Effects {
  std::vector<Projection> projections;  // checkpointing runs it again
  std::optional<bool> kept_gathered;    // FSDP: the first one's weight is still whole after the forward pass
  std::optional<bool> full_mantissa;    // a product of fp32 matrices keeps more bits than TF32 has
  std::optional<CallCounts> forward_calls;
  std::optional<CallCounts> optimizer_calls;
  std::optional<CallCounts> sdpa_forward;   // the attention nodes in autograd's graph, by their names
  std::optional<CallCounts> sdpa_backward;  // those of them that ran
  std::optional<CallCounts> hub_calls;      // in the forward pass, of any function of each Hub kernel
  std::optional<Launches> launches;
  std::vector<RandomStates> random_states;  // one a forward pass
  std::vector<Arrays> recomputed_masks;     // of dropout in the backward passes, named as a MicroBatch's
  std::optional<double> peak_gradient;      // fp16: this rank's largest element, or NaN
  std::optional<std::int64_t> optimized;    // elements that this rank's optimizer updates
  std::optional<bool> optimized_on_host;
  std::optional<std::int64_t> state_in_8_bits;  // elements of this rank's optimizer state
  std::optional<bool> paged;                    // the optimizer takes itself for paged
};

// All that happened up to the end of one of the training loop's steps.
struct Step {
  std::vector<MicroBatch> batches;
  int updates = 0;  // calls of the optimizer
  double rate = 0;
  Arrays gradients;  // as the optimizer got them; under ZeRO, before clipping
  Arrays weights;    // the trainable ones, afterwards
  bool overflowed = false;
  std::optional<double> logged_loss;
  std::optional<double> logged_norm;
  bool without_gradients = false;  // they were looked for, and no tensor had one
  Effects effects;
  std::vector<Tokens> ungraded_rows;  // of the forward passes that built no graph
  std::vector<Generated> generated;
};

// What a rank holds of a parameter that torch has spread over a mesh of devices.
struct HeldPart {
  double share = 1;
  std::set<std::string> axes;  // of the mesh, along which it is cut
};

// The strategy that really ran.
struct Engagement {
  std::string wrapper;  // "none", "ddp", "dp", "fsdp1", "fsdp2" or "zeroN"
  int processes = 0;
  std::int64_t held = 0;               // parameter elements on this rank between steps
  int units = 0;                       // FSDP: layers, or parts of layers, that are wrapped
  std::map<std::string, int> devices;  // of each parameter; -1 is the host
  std::map<std::string, HeldPart> parts;
  std::set<std::string> planned;  // weights that the model's own plan for tensor parallelism splits
};

// What a copy or a collective delivered: the sum of the elements, and of each times its 1-based index.
struct Delivery {
  int source = 0;
  int target = 0;
  std::string dtype;
  std::int64_t elements = 0;
  double sum = 0;
  double weighted_sum = 0;
};

// One size and dtype of a collective, as the native program checked it.
struct NativeCheck {
  std::string dtype;
  std::int64_t elements = 0;
  std::int64_t wrong = 0;
  double bus_gbps = 0;
  std::string problem;
};

// A Hub kernel that the stack asked for, and did not get.
struct UnloadedKernel {
  std::string kernel;
  std::string exception;
  std::string traceback;
};

enum class Ending {
  finished,
  raised,
  died,     // on a signal, or by exiting before the job's end
  killed,   // from outside, as the kernel does when memory runs out
  hung,     // still running at the time-out
  stopped,  // by tunefork, after another rank failed
  broken,   // tunefork's own machinery failed
};

struct RankTrace {
  Ending ending = Ending::died;
  std::string phase;  // "loading", "training", "saving", ...
  std::string exception;
  std::string traceback;
  std::string log;  // the end of its output

  Engagement engagement;
  std::set<std::string> loader;                  // the classes of the training loader and its samplers
  std::optional<std::int64_t> checkpoint_bytes;  // of the job's `save_step`
  std::set<std::string> trainable;
  Arrays initial;
  std::vector<Step> steps;
  Step unstepped;  // what happened after the last step, or in a job that does not train
  Arrays final;
  Arrays outputs;
  std::optional<double> evaluation_loss;
  int evaluated_after = 0;  // steps, in a job that also trains
  std::vector<Delivery> deliveries;
  std::vector<NativeCheck> native_checks;
  std::vector<UnloadedKernel> unloaded_kernels;
  std::string folder;       // what a download fetched
  std::string description;  // of an architecture or its tiny model, as JSON
  std::string calls;        // as the driver spelled them for this stack: the text of records/calls.h
};

struct Trace {
  std::vector<RankTrace> ranks;
  std::optional<int> first_failure;  // the rank whose end explains the others'
};

// Reads the events that a driver wrote: each a line of JSON followed by its tensors' bytes. Events are
// read up to where they were cut off, so a rank that died still tells how far it got.
// The tensors stay in the spool.
RankTrace parse_rank_trace(const std::shared_ptr<const Spool>& spool);
RankTrace parse_rank_trace(std::string_view bytes);

}  // namespace tunefork
