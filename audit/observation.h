// What one process of an audited program recorded, as drivers/tunefork_audit writes it.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "audit/stored.h"
#include "records/job.h"

namespace tunefork::audit {

using Rows = std::vector<Tokens>;

// Each is empty if it was not given, and otherwise has the shape of `tokens`.
struct Inputs {
  Rows tokens;
  Rows mask;  // 0 for padding; some collators number the documents of a pack in it
  Rows positions;
  Rows types;
};

// One forward pass to which a gradient came back.
struct Pass {
  Inputs inputs;
  Rows starts;  // of each row: where else the model was told that documents start
  // A classifier's logits, or else the body's last hidden states, after those of any virtual tokens.
  Stored output;
  Stored gradient;  // of the loss, by that output
  int device = 0;
  int backward_call = 0;
  int epoch = -1;  // of the loader that last gave a batch
  bool training = true;
  bool cached = false;
  bool has_own_mask = false;  // one for each pair of tokens
};

// As a loader gave it.
struct Batch {
  int epoch = 0;
  std::vector<std::int64_t> indices;  // in the data set, if it has any
  Inputs inputs;
  std::vector<std::vector<double>> labels;  // for each row
};

// One pass over a loader.
struct Epoch {
  std::uint64_t loader = 0;
  std::int64_t rows = 0;  // of the data set; 0 if it does not say, as for `batches`
  std::int64_t batches = 0;
  std::uint32_t first_row = 0;  // a digest; 0 if it could not be read
  bool is_stream = false;
  int workers = 0;
  bool shuffles = false;
  std::vector<std::int64_t> first_indices;
};

struct Clip {
  std::string kind;  // "norm", "value" or "other"
  double limit = 0;
  std::size_t passes = 0;  // of the step that came before it
  bool after_update = false;
  std::optional<std::set<std::string>> tensors;  // unset for all
};

struct ParameterGroup {
  std::set<std::string> tensors;
  std::set<std::string> in_8_bits;  // those whose state from the step before is kept so
  // "adamw", "adam", "sgd", "adafactor", "muon" or "muon_as_large_as_adamw"; empty for any other.
  std::string algorithm;
  std::optional<double> scheduled_rate;
  double rate = 0;  // that was used
  OptimizerSettings settings;
  double momentum = 0;
  bool nesterov = false;
  bool is_usual = true;  // no amsgrad, maximize or dampening
};

struct ScheduleState {
  std::int64_t position = 0;
  std::int64_t length = 0;     // 0 if it does not say
  bool is_deepspeeds = false;  // which steps it
  bool counts_steps = false;   // and not, perhaps, epochs
};

// One call of one optimizer.
struct Update {
  std::string optimizer;  // its class
  int number = 0;         // of the object
  bool has_own_step = false;
  std::vector<ParameterGroup> groups;
  std::optional<ScheduleState> schedule;
  StoredTensors gradients;
  StoredTensors before;  // all weights
  StoredTensors after;
};

// As one of TRL's trainers for preferences or rewards got it. Its rows are those of a ScoredExample, and have
// labels where they are a completion.
struct GivenExample {
  std::vector<Row> rows;
  double target = 0;
};

// The completions that GRPO generates on one rank at once. Each has its rewards as its target.
struct Generated {
  std::vector<Row> rows;
  std::size_t after_batches = 0;  // of its step
  // What each reward function returned, before a random number was added. Nothing stands for None.
  std::map<std::string, std::set<std::optional<double>>> returned;
};

struct Step {
  int number = 0;  // from 1
  std::vector<Pass> passes;
  std::vector<Rows> unused;            // the tokens of forward passes in training mode that got no gradient
  std::vector<std::string> uncleared;  // tensors that had a gradient before its first backward pass
  std::vector<Clip> clips;
  StoredTensors unclipped;  // empty if nothing clipped them between the last pass and the update
  std::vector<Update> updates;
  bool ends_epoch = false;
  std::vector<std::vector<GivenExample>> examples;  // of each micro-batch
  std::vector<Generated> generated;
  std::vector<Rows>
      data;  // the completions of each of the data set's rows that were loaded for it, or just after
};

struct Save {
  std::string path;  // as the program had it
  fs::path copy;
  bool is_last = false;   // no step followed
  StoredTensors weights;  // of that time
};

struct Place {
  fs::path file;
  int line = 0;
  std::string function;
};

struct TriedCopy {
  int source = 0;
  int target = 0;
  bool is_intact = false;
};

struct SpecialTokens {
  std::set<std::int64_t> start, end, pad, special;
};

enum class HeadKind { causal, classifier, other };

struct TrainerFacts {
  std::string name;
  int batch = 0;
};

struct AlignmentFacts {
  Alignment objective = Alignment::none;
  nlohmann::json settings;             // those that its config adds to Trainer's
  std::set<std::string> changed;       // of them, those that are not at their defaults
  std::map<std::string, double> held;  // those that the trainer keeps a number for
  std::vector<std::string> overrides;  // methods that could change the loss, and are not TRL's
  bool has_other_reference = false;    // than the model that trains was at first
  std::string reference_adapter;       // empty if the reference model has none
  bool takes_turns = false;            // with tools or an environment
};

struct Facts {
  int rank = 0;
  int world = 1;
  Division division;
  int sharers = 1;      // neighbouring ranks that work on the same rows
  std::string devices;  // "cpu", "virtual" or "cuda"
  std::string model_name;
  std::string model_type;
  HeadKind head = HeadKind::other;
  std::string method = "full";
  std::string attention;
  bool attention_replaced = false;  // SDPA ran for FlashAttention
  bool has_all_layers = true;
  bool checkpointing = false;
  std::set<std::string> trainable;
  std::vector<std::string> tables;  // the modules of the embedding and the head, each with a dot
  std::string checkpoint_class;
  std::int64_t checkpoint_vocabulary = 0;
  std::vector<std::int64_t> real_sizes;           // that the tiny model does not have
  std::map<std::string, std::string> device_map;  // if the program wrote one
  std::string asks_for;                           // "deepspeed" or "fsdp"; empty for neither
  std::string sharding;                           // "fsdp1", "zero2", ...; empty for none
  std::string frozen_head;  // a linear layer that the program has put around the model, if none trains there
  std::vector<int> gpus;    // that hold the model
  std::vector<TriedCopy> copies;
  Tokens foreign_labels;     // that reached the loss on another GPU, and that the loader had not given
  double clips_in_step = 0;  // DeepSpeed's limit
  bool softmax_before_loss = false;
  std::optional<std::pair<std::int64_t, std::int64_t>> beyond_table;  // an id, and the table's rows
  std::optional<TrainerFacts> trainer;
  std::optional<AlignmentFacts> alignment;
  SpecialTokens tokens;
  std::map<std::int64_t, std::string> text;  // of the first step's tokens; never for a report, unless asked
  std::map<std::string, std::string> changes;
  std::map<std::string, Place> places;  // by role: "loss", "optimizer", "collator", ...
  nlohmann::json model;                 // for the stack's own model to be built from; null before a step
};

enum class End {
  running,
  died,  // without a word
  stopped,
  finished,
  left,  // it loaded a model, trained nothing, and exited
  raised,
  not_followed,
};

struct Observation {
  Facts facts;
  std::vector<Step> steps;  // whole ones only
  std::vector<Batch> batches;
  std::map<int, Epoch> epochs;
  std::vector<Save> saves;
  std::vector<StoredTensors> checkpoints;  // the weights that Trainer may have gone back to
  std::int64_t passes = 0;                 // recorded or not
  End end = End::died;
  double end_time = 0;
  std::string exception;
  std::string traceback;
};

// Throws CannotJudge if the file is no such record. One that is cut off ends at its last whole event.
Observation read_observation(const fs::path& file);

}  // namespace tunefork::audit
