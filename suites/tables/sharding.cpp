#include "suites/table.h"

namespace tunefork::suites {

namespace {

using enum FollowUp;
constexpr Watch unwatched = Watch::final_weights;

// What every strategy must get right.
std::vector<Cases> for_every_strategy() {
  const Scenario accumulation{"accumulation", "sharding", {.accumulation = 2}};
  const Scenario ragged{"ragged-rows", "sharding", {.rows = ragged_steps(2)}};
  const Scenario three{"three-micro-batches", "sharding", {.rows = ragged_steps(1), .accumulation = 3}};
  const Scenario classifier{"classification", "sharding", {.objective = {.head = Head::single_label}}};
  const Scenario clipping{"clipping", "clipping", {.rows = equal_steps(2), .optimizer = clipping_sgd}};
  const Scenario final{
      "final-weights", "sharding", {.rows = equal_steps(2), .accumulation = 2, .watch = unwatched}};
  const Scenario saved{"reload", "saving", {.follow_up = reload}};
  const Scenario resumed{"resume",
                         "resume-state",
                         {.rows = equal_steps(3),
                          .optimizer = sensitive_adamw,
                          .sharding = {.sharded_checkpoint = true},
                          .follow_up = resume,
                          .save_step = 1}};
  const Scenarios settings{
      {"adamw",
       "adamw",
       {.rows = equal_steps(3),
        .optimizer = {.algorithm = Algorithm::adamw,
                      .rate = 0.01,
                      .weight_decay = 0.3,
                      .schedule = Schedule::linear}}},
      {"bf16", "short-floats", {.rows = equal_steps(2), .numerics = {.precision = Precision::bf16_autocast}}},
      {"master-weights",
       "master-weights",
       {.optimizer = {.rate = 1e-3}, .numerics = {.precision = Precision::bf16, .autocast_too = true}}},
      {"checkpointing", "recomputation", {.model = {.checkpointing = Checkpointing::by_default}}},
      {"offload",
       "sharding",
       {.rows = equal_steps(2), .accumulation = 2, .sharding = {.offload = true}, .watch = unwatched}},
      {"last-batch", "every-row", {.rows = {.count = 1, .steps = 1}, .epochs = 2}},
      {"short-window", "short-window", {.rows = {.count = 4, .steps = 1}, .accumulation = 3, .epochs = 2}},
      {"short-window-final-weights",
       "short-window",
       {.rows = {.count = 4, .steps = 1}, .accumulation = 3, .epochs = 2, .watch = unwatched}},
      {"resized", "resizing", {.model = {.added_tokens = 3}, .follow_up = reload}}};
  return {cases({accumulation, final, saved}, llama, {full, lora, prompt}, sharded(2)),
          cases({ragged, three, classifier, clipping, resumed}, llama, {full}, sharded(2)),
          cases({classifier, resumed}, llama, {lora}, sharded(2)),
          cases(settings, llama, {full}, sharded(2)),
          cases({accumulation, clipping, saved}, llama, {full}, sharded(3)),
          cases({three}, llama, {lora}, sharded(3)),
          cases({ragged, final}, llama, {full}, sharded(4)),
          cases({accumulation}, llama, {prompt}, sharded(4)),
          cases({{"tied-embeddings", "sharding", {.rows = equal_steps(2), .follow_up = reload}}},
                {"falcon-7b"}, {full}, sharded(2)),
          cases({{"real-width", "sharding", {.batch = 1, .sharding = {.bucket = 50000}}}},
                {"llama-2-7b@slice"}, {lora}, sharded(2))};
}

std::vector<Cases> for_fsdp() {
  const auto with = [](const char* name, const Sharding& sharding, Watch watch = Watch::gradients) {
    return Scenario{
        name, "sharding", {.rows = equal_steps(2), .accumulation = 2, .sharding = sharding, .watch = watch}};
  };
  const Scenario flat = with("flat-parameters", {.original_parameters = false}, unwatched);
  const Scenario first_rank = with("load-on-first-rank", {.load_on_first_rank = true});
  const Job resumed{.rows = equal_steps(3),
                    .accumulation = 2,
                    .optimizer = sensitive_adamw,
                    .follow_up = resume,
                    .save_step = 1};
  Job elsewhere = resumed;
  elsewhere.sharding.sharded_checkpoint = true;
  elsewhere.resume_devices = 4;
  const Layouts two{fsdp1(2), fsdp2(2)};
  return {cases({with("wrap-by-size", {.wrap = Wrap::by_size}),
                 with("wrap-whole-model", {.wrap = Wrap::whole_model}),
                 with("gradients-only", {.shard = Shard::gradients_only}),
                 first_rank,
                 {"resume-on-more-ranks", "resume-state", elsewhere}},
                llama, {full}, two),
          cases({{"resume-consolidated", "resume-state", resumed}}, llama, {full, lora}, two),
          cases({first_rank}, {"falcon-7b"}, {full}, two),
          cases({flat}, llama, {full, lora}, {fsdp1(2), fsdp1(3)}),
          cases({with("hybrid", {.shard = Shard::hybrid})}, llama, {full}, {fsdp1(4), fsdp2(4)})};
}

std::vector<Cases> for_zero() {
  const RowPlan three = equal_steps(3);
  constexpr OptimizerSettings warming{
      .algorithm = Algorithm::adamw, .rate = 0.01, .weight_decay = 0.3, .epsilon = 1e-3, .warmup = 2};
  const Scenarios settings{
      {"explicit-values",
       "sharding",
       {.accumulation = 2, .optimizer = clipping_sgd, .sharding = {.auto_values = false}}},
      {"bf16-with-fp32-accumulation",
       "short-floats",
       {.accumulation = 2,
        .numerics = {.precision = Precision::bf16_autocast},
        .sharding = {.fp32_accumulation = true},
        .follow_up = reload}},
      {"one-bucket", "sharding", {.accumulation = 2, .sharding = {.bucket = 1000000}}},
      {"own-optimizer", "adamw", {.rows = three, .optimizer = warming, .sharding = {.own_optimizer = true}}},
      {"own-schedule",
       "schedule",
       {.rows = equal_steps(4), .optimizer = warming, .sharding = {.own_schedule = true}}},
      {"own-optimizer-and-schedule",
       "schedule",
       {.rows = equal_steps(4),
        .optimizer = warming,
        .sharding = {.own_optimizer = true, .own_schedule = true}}}};
  const Scenarios unsharded{{"accumulation", "sharding", {.accumulation = 2}},
                            {"clipping", "clipping", {.rows = equal_steps(2), .optimizer = clipping_sgd}},
                            {"below-the-clip", "clipping", {.optimizer = {.clip = 100}}},
                            {"bf16",
                             "short-floats",
                             {.rows = equal_steps(2), .numerics = {.precision = Precision::bf16_autocast}}}};
  // Early releases of accelerate start DeepSpeed on NCCL, whatever the devices.
  const Scenario scheduled{"linear-schedule",
                           "schedule",
                           {.rows = equal_steps(4),
                            .optimizer = {.schedule = Schedule::linear},
                            .devices = Devices::virtual_gpus}};
  return {
      cases(settings, llama, {full}, {zero1(2), zero2(2), zero3(2)}),
      cases(unsharded, llama, {full}, {zero0(2)}),
      cases(in_plain_loop({unsharded[0], scheduled}), llama, {full}, {zero2(2)}),
      cases({{"reload-ungathered", "saving", {.sharding = {.gather_to_save = false}, .follow_up = reload}}},
            llama, {lora}, {zero3(2)}),
      cases({{"zero-init",
              "sharding",
              {.accumulation = 2, .sharding = {.zero_init = true}, .follow_up = reload}}},
            llama, {full, lora}, {zero3(2), zero3(3)}),
      cases({{"zero-init-text-start",
              "adapter-start",
              {.adapter = {.start = Start::from_text}, .sharding = {.zero_init = true}}}},
            llama, {prompt}, {zero3(2)})};
}

}  // namespace

// Sharding weights, gradients or optimizer state changes where they lie, and not what they are.
Suite sharding() {
  Suite suite{.name = "sharding",
              .titles = {{"sharding", "FSDP and DeepSpeed run as asked, and give the update of one GPU"}}};
  for (const auto& tables : {for_every_strategy(), for_fsdp(), for_zero()})
    suite.tables.insert(suite.tables.end(), tables.begin(), tables.end());
  return suite;
}

}  // namespace tunefork::suites
