// The words in which suites are written.
#pragma once

#include "fixtures/model_types.h"
#include "suites/case.h"

namespace tunefork::suites {

struct Scenario {
  std::string name;
  const char* requirement;
  Job job;
};

using Scenarios = std::vector<Scenario>;
using Models = std::vector<std::string>;
using Methods = std::vector<Method>;
using Layouts = std::vector<Layout>;
using Cases = std::vector<Case>;

struct Suite {
  std::string name;
  std::vector<Cases> tables;
  std::map<std::string, std::string> titles;  // of the requirements that it brings in, by their ids
};

// Every scenario on every model, method and layout. The ids lack the suite's name as yet.
// A scenario's name gets the suffix of its driver; the model "-" is none, and so has no method.
Cases cases(const Scenarios& scenarios, const Models& models, const Methods& methods, const Layouts& layouts);

// The same, on one shape.
Cases cases_on(const Scenarios& scenarios, const Shape& shape, Method method, const Layout& layout);

// With what its objective of preference tuning takes for granted.
Job with_objective(Job job);
// With a tiny model and an adapter that are large enough for 4-bit weights and 8-bit state, if it has those.
Job wide_enough_to_quantise(Job job);

// The same scenarios in the plain loop over Accelerator.
Scenarios in_plain_loop(Scenarios scenarios);

constexpr RowPlan equal_rows(int count) { return {.count = count}; }
constexpr RowPlan ragged_rows(int count) { return {.count = count, .ragged = true}; }
// As many rows as fill that many optimizer steps, whatever the layout.
constexpr RowPlan equal_steps(int count) { return {.steps = count}; }
constexpr RowPlan ragged_steps(int count) { return {.steps = count, .ragged = true}; }

// Adam hides a wrong scale unless epsilon is about as large as the gradient.
inline constexpr OptimizerSettings sensitive_adamw{
    .algorithm = Algorithm::adamw, .rate = 0.01, .epsilon = 1e-3};
// Far below the norm of any tiny model's gradient, so that it always clips.
inline constexpr OptimizerSettings clipping_sgd{.rate = 1, .clip = 0.05};

inline const Models llama{"llama-2-7b"};
inline const Models decoders{"llama-2-7b", "llama-3.1-8b", "mistral-7b",  "qwen2.5-14b", "qwen3-4b",
                             "falcon-7b",  "falcon2-11b",  "granite-20b", "gpt2"};
// One of each family, since a family shares its loss and its heads.
inline const Models families{"llama-2-7b", "qwen2.5-14b", "falcon-7b", "granite-20b", "gpt2"};
inline const Models bert{"bert-base"};

inline constexpr Method full = Method::full;
inline constexpr Method lora = Method::lora;
inline constexpr Method qlora = Method::qlora;
inline constexpr Method prompt = Method::prompt;
inline constexpr Method prefix = Method::prefix;

inline constexpr Layout single{};
constexpr Layout ddp(int ranks) { return {Strategy::ddp, ranks}; }
constexpr Layout fsdp1(int ranks) { return {Strategy::fsdp1, ranks}; }
constexpr Layout fsdp2(int ranks) { return {Strategy::fsdp2, ranks}; }
constexpr Layout zero0(int ranks) { return {Strategy::zero0, ranks}; }
constexpr Layout zero1(int ranks) { return {Strategy::zero1, ranks}; }
constexpr Layout zero2(int ranks) { return {Strategy::zero2, ranks}; }
constexpr Layout zero3(int ranks) { return {Strategy::zero3, ranks}; }
constexpr Layout split(int devices) { return {Strategy::split, devices}; }
constexpr Layout dp(int devices) { return {Strategy::data_parallel, devices}; }
inline Layouts sharded(int ranks) {
  return {fsdp1(ranks), fsdp2(ranks), zero1(ranks), zero2(ranks), zero3(ranks)};
}

Suite fabric();
Suite models();
Suite loss();
Suite accumulation();
Suite data_parallel();
Suite low_rank_adapters();
Suite prompt_tuning();
Suite classification();
Suite last_batch();
Suite optimizer();
Suite precision();
Suite checkpoint();
Suite evaluation();
Suite vocabulary();
Suite sharding();
Suite placement();
Suite incidents();
Suite pairs();
Suite architectures();
Suite trl();
Suite objectives();
Suite parallelism();
Suite kernels();

// The `architectures` suite's cases for these types, from transformers' default configs or from `config`.
// Their ids have the suite's name.
Cases architecture_cases(const ModelTypes& types, const std::string& config = "");

}  // namespace tunefork::suites
