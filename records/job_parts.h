// The groups of settings that a Job is made of. Defaults are the neutral choices on which all known
// conventions agree, so a case sets only what it is about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "records/seams.h"

namespace tunefork {

using Tokens = std::vector<std::int64_t>;
inline constexpr std::int64_t ignored_label = -100;

enum class Task {
  train,
  evaluate,  // Trainer.evaluate, or gather_for_metrics in the plain loop
  predict,   // Trainer.predict
  reload,    // load what an earlier job saved, and score the rows
  download,  // fetch the model's published weights
  copy,      // copy between every ordered pair of devices
  collect,   // run one collective through torch.distributed
  collect_natively,
  describe,     // give an architecture's whole config
  instantiate,  // build a model from its config, and save it
  place,        // load it with its device map, and say where it lies
  consult,      // run the stack's own model for the judge
  check_gpus,   // one small kernel and the collectives, to see that the machine works
};

enum class Attention { by_default, eager, sdpa, flash };
// The kernel behind SDPA. `any` leaves the choice to torch, and records it.
enum class SdpaKernel { unwatched, any, flash, efficient, cudnn };
// What is fetched from the Hub: the kernels that transformers has for a model's layers, or FlashAttention.
enum class HubKernels { none, layers, attention };
enum class Checkpointing { off, by_default, reentrant, non_reentrant };
enum class PadToken { own, eos, none };
enum class Side { right, left };
enum class Precision { fp32, tf32, bf16_autocast, bf16, fp16_autocast };
enum class Driver { trainer, accelerate, trl };
enum class Devices { cpu, virtual_gpus, cuda };
// How ranks that share one real GPU reach each other.
enum class Sharing { none, nccl, gloo };
enum class Collective { all_reduce, reduce_scatter, all_gather, broadcast, all_to_all, send_receive };

// Where an adapter's first weights come from. Those after `from_text` are values of `init_lora_weights`.
enum class Start { seeded, by_library, from_text, random, gaussian, orthogonal, pissa, olora };
// Of the two tables that have a row for each token.
enum class Tables { none, embedding, head, both };
// The model's own biases that train beside LoRA.
enum class Biases { none, all, lora_only };

struct AdapterSettings {
  Method method = Method::full;
  int rank = 3;
  double alpha = 6;
  bool rank_stabilised = false;
  bool all_linear = false;
  std::vector<std::string> targets;     // module names; empty means the attention's input projections
  std::vector<std::string> also_train;  // peft's modules_to_save
  bool prepare_for_kbit = false;
  int virtual_tokens = 4;
  Start start = Start::seeded;
  Tables adapted_tables = Tables::none;  // beside `targets`
  Tables saved_tables = Tables::none;    // beside `also_train`
  bool keeps_tie = false;                // ensure_weight_tying
  bool trains_tokens = false;            // trainable_token_indices
  bool targets_by_regex = false;
  bool excludes_module = false;  // exclude_modules names the first layer's first target
  bool last_layer_only = false;  // layers_to_transform; of an `other` architecture, the layer numbered 1
  bool every_layer = false;      // of an `other` architecture: all linear layers, both tables and the experts
  int other_rank = 0;            // rank_pattern, for the attention's last target
  double other_alpha = 0;        // alpha_pattern, for its first
  Biases biases = Biases::none;
  bool own_bias = false;  // lora_bias
  double dropout = 0;

  bool operator==(const AdapterSettings&) const = default;
};

// Which labels of a causal row count.
enum class Labels { all_but_first, all, completion, scattered, one_row_empty, most_rows_empty, last_three };
enum class RowEdgeCase { none, pad_inside, ends_with_eos, packed, token_beyond_table, label_beyond_table };

// The recipe for a job's rows. There are `count` of them, plus enough for `steps` whole optimizer steps.
struct RowPlan {
  int count = 0;
  int steps = 0;
  bool ragged = false;
  Labels labels = Labels::all_but_first;
  RowEdgeCase edge_case = RowEdgeCase::none;
  int longest = 0;  // tokens; 0 is about a dozen

  bool operator==(const RowPlan&) const = default;
};

struct Row {
  Tokens tokens;
  Tokens labels;  // causal head: one a token, not shifted
  // Other heads: the class, a 0 or 1 for each class, or the value. In preference tuning: KTO's label, a
  // pair's margin, or a completion's rewards.
  std::vector<double> target;
  Tokens positions;  // packed rows only: restarts at 0 with each document
  Tokens rejected;   // pairs only: the completion that is worse than the one with the labels

  bool operator==(const Row&) const = default;
};

struct Loader {
  bool iterable = false;
  bool drop_last = false;
  bool split_batches = false;
  bool even_batches = true;
  std::optional<bool> dispatch;  // unset leaves the choice to accelerate
  bool by_length = false;        // group_by_length
  bool draws = false;            // the collator takes from the global random generator, as masking does
  int pad_to = 0;                // 0 pads each batch to its longest row
  Side padding = Side::right;
  PadToken pad_token = PadToken::own;
  bool int32_labels = false;

  bool operator==(const Loader&) const = default;
};

enum class Schedule {
  constant,
  linear,
  cosine,
  cosine_with_min_lr,
  warmup_stable_decay,
  polynomial,
  inverse_sqrt
};

struct OptimizerSettings {
  Algorithm algorithm = Algorithm::sgd;
  double rate = 0.1;
  double weight_decay = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double clip = 0;  // limit on the global norm; 0 is none
  Schedule schedule = Schedule::constant;
  int warmup = 0;
  double floor = 0.1;             // where cosine_with_min_lr and polynomial end, as a share of the rate
  double power = 2;               // of polynomial
  int decay_steps = 2;            // of warmup_stable_decay
  double first_layer_factor = 1;  // any other puts that layer in a parameter group with a rate of its own

  bool operator==(const OptimizerSettings&) const = default;
};

enum class Shard { full, gradients_only, hybrid };
enum class Wrap { by_layer, by_size, whole_model };

struct Sharding {
  Shard shard = Shard::full;
  Wrap wrap = Wrap::by_layer;
  bool original_parameters = true;  // FSDP1's use_orig_params
  bool load_on_first_rank = false;
  bool sharded_checkpoint = false;
  bool offload = false;
  bool zero_init = false;
  bool auto_values = true;     // DeepSpeed takes batch sizes and clipping from Trainer
  int bucket = 500;            // elements; small, so that a tiny model fills several
  bool own_optimizer = false;  // named in the DeepSpeed config instead of built by Trainer
  bool own_schedule = false;
  bool fp32_accumulation = false;  // of DeepSpeed's bf16 gradients
  bool log_warmup = false;         // of that schedule
  bool gather_to_save = true;      // under ZeRO 3
  bool checkpoints = false;        // FSDP's activation checkpointing, in place of the model's
  bool by_launcher = false;        // FSDP's mode is also in the environment, as `accelerate launch` puts it
  std::string deepspeed_config;    // a user's own, as JSON; the other fields then only describe it

  bool operator==(const Sharding&) const = default;
};

enum class Mapping {
  none,
  automatic,
  balanced,
  in_order,
  out_of_order,
  revisiting,
  parameter_key,
  no_buffer
};

enum class Watch {
  gradients,      // gradients and weights at every step
  logits,         // those, and the logits
  logs,           // those, and the logged loss and norm
  final_weights,  // nothing is touched until training ends
  modules,        // gradients and weights, and what each module gives and gets back
};

// How SFTTrainer is given the rows.
enum class DatasetFormat {
  prompt_and_completion,
  text,
  conversation,     // of which the assistant's turns train, under a template that adds nothing
  chat,             // the same, with a header of several tokens before each turn
  whole_chat,       // all of which trains, headers included
  chat_completion,  // a prompt and a completion that are turns, with headers
  tokenized,        // ids and a completion mask
  formatted,        // by a formatting function
};
// How the rows of a micro-batch are joined. Trainer's collator can flatten them; the rest is SFTTrainer's.
enum class Packing {
  none,
  flattened,
  packed,   // best fit
  split,    // best fit, after documents are cut into pieces of the maximum length
  wrapped,  // all documents end to end, and cut into rows
};

// What a second job does, in fresh processes.
enum class FollowUp { none, resume_rows, resume, reload, merge, reseed };

// A setting away from its default that cures a known defect.
enum class Workaround {
  none,
  no_loss_kwargs,
  average_tokens,
  no_dispatch,
  no_cache,
  input_gradients,
  strategy_variable
};

enum class Corruption { zeros, garbage };

// Virtual devices only: copies from `source` to `target` deliver the wrong data.
struct CopyFault {
  int source = 0;
  int target = 0;
  Corruption corruption = Corruption::zeros;

  bool operator==(const CopyFault&) const = default;
};

// Folders and files that every rank can reach.
struct Paths {
  std::string checkpoint;  // for from_pretrained
  std::string seeded;      // safetensors with the first values of whatever the checkpoint lacks
  std::string tokenizer;
  std::string output;
  std::string loaded;   // an `other` architecture's weights, under the names that its model gives them
  std::string restore;  // an earlier job's checkpoint or saved model

  bool operator==(const Paths&) const = default;
};

struct ObjectiveSettings {
  Head head = Head::causal;
  int classes = 3;
  double label_smoothing = 0;
  double load_balancing = 0;           // the weight of the routers' load-balancing loss
  std::optional<bool> average_tokens;  // across devices; unset is the stack's default

  bool operator==(const ObjectiveSettings&) const = default;
};

// Of 2, for the loss scale with which DeepSpeed starts in fp16.
inline constexpr int deepspeed_scale_power = 8;

struct Numerics {
  Precision precision = Precision::fp32;
  bool autocast_too = false;    // over bf16 weights
  bool low_loss_scale = false;  // fp16 starts from one that does not overflow
  bool overflow = false;        // fp16 starts from a loss scale that cannot hold

  bool operator==(const Numerics&) const = default;
};

struct ModelSettings {
  Attention attention = Attention::by_default;
  SdpaKernel sdpa_kernel = SdpaKernel::unwatched;
  HubKernels hub_kernels = HubKernels::none;
  Checkpointing checkpointing = Checkpointing::off;
  bool must_recompute = true;  // false where checkpointing is only part of a replayed report
  double dropout = 0;
  int added_tokens = 0;            // by resize_token_embeddings
  bool initialised_again = false;  // post_init is called after that
  int layers = 0;                  // overrides the shape's
  Mapping mapping = Mapping::none;
  std::optional<bool> tied;  // overrides the shape's
  bool cache = false;        // use_cache stays on while it trains

  bool operator==(const ModelSettings&) const = default;
};

// SFTConfig's `loss_type`. The first three are one loss, computed in different ways.
enum class SftLoss { by_default, nll, chunked_nll, dft };

struct SftSettings {
  DatasetFormat format = DatasetFormat::prompt_and_completion;
  Packing packing = Packing::none;
  int max_length = 0;     // longer documents are cut to it; 0 cuts none
  bool adds_end = false;  // the text lacks the end token, which the trainer appends
  SftLoss loss = SftLoss::by_default;

  bool operator==(const SftSettings&) const = default;
};

// What fixtures/ makes of a job's recipe.
struct Materials {
  std::vector<Row> data;
  std::vector<Row> evaluation_data;
  Tokens prompt_text;
  std::vector<std::pair<std::string, int>> device_map;  // hand-written maps only

  bool operator==(const Materials&) const = default;
};

}  // namespace tunefork
