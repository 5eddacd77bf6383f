#include "suites/features.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "fixtures/shapes.h"
#include "records/errors.h"
#include "runners/process.h"
#include "suites/obstacles.h"

namespace tunefork {
namespace {

std::string head_feature(Head head, const std::string& model_type) {
  return (head == Head::causal ? "causal model of type " : "classifier of type ") + model_type;
}

}  // namespace

std::vector<std::string> features_needed(const Job& job) {
  const std::string type = model_type(job.shape);
  const Loader& loader = job.loader;
  const bool host_kernels = job.devices != Devices::cuda;
  const std::vector<std::pair<bool, std::string>> needs{
      {!job.shape.id.empty(), head_feature(job.head, type)},
      {job.shape.architecture == Architecture::falcon2, "Falcon 2"},
      {job.shape.rotary_scaling.has_value(), "Llama 3 rotary scaling"},
      {job.attention == Attention::sdpa, "SDPA for " + type},
      {(job.mapping == Mapping::automatic || job.mapping == Mapping::balanced) && !has_own_oracle(job),
       "automatic device map for " + type},
      {job.attention == Attention::flash && job.hub_kernels != HubKernels::attention, "flash_attn"},
      {asks_for_sdpa_kernel(job), "sdpa_kernel"},
      {job.sdpa_kernel == SdpaKernel::flash, "flash kernel in its build of torch"},
      {job.sdpa_kernel == SdpaKernel::cudnn, "cuDNN kernel in its build of torch"},
      {job.precision == Precision::tf32, "TF32 in its build of torch"},
      {job.hub_kernels != HubKernels::none, "kernels"},
      {job.hub_kernels != HubKernels::none, "Hub kernels that one job can switch on"},
      {job.adapter.method != Method::full, "peft"},
      {job.adapter.rank_stabilised, "rsLoRA"},
      {job.adapter.all_linear, "all-linear"},
      {job.adapter.method == Method::qlora, "bitsandbytes"},
      {job.adapter.method == Method::qlora && host_kernels, "bitsandbytes on a CPU"},
      {job.optimizer.algorithm == Algorithm::adamw_fused && host_kernels, "fused AdamW on a CPU"},
      {loader.split_batches || !loader.even_batches || loader.dispatch ||
           job.workaround == Workaround::no_dispatch,
       job.driver == Driver::accelerate ? "DataLoaderConfiguration" : "accelerator_config"},
      {job.workaround == Workaround::average_tokens || job.average_tokens, "average_tokens_across_devices"},
      {job.driver == Driver::trl, "trl"},
      {job.driver == Driver::trl, "SFTConfig"},
      {job.driver == Driver::trl, "max_length in SFTConfig"},
      {job.driver == Driver::trl && job.writing == Writing::prompt_and_completion,
       "completion_only_loss in SFTConfig"},
      {job.writing == Writing::conversation, "assistant_only_loss in SFTConfig"},
      {job.joining == Joining::flattened, "padding_free in SFTConfig"},
      {job.joining == Joining::packed, "packing_strategy in SFTConfig"},
      {is_zero(job.layout), "deepspeed"},
      {job.layout.strategy == Strategy::fsdp2, "FSDP2"},
      {job.layout.strategy == Strategy::fsdp2 && job.sequel != Sequel::none &&
           !job.sharding.sharded_checkpoint,
       "consolidated saving under FSDP2"},
      {job.layout.strategy == Strategy::fsdp2 && job.sharding.shard == Shard::hybrid, "parallelism_config"}};
  std::vector<std::string> needed;
  for (const auto& [applies, feature] : needs) {
    if (applies) needed.push_back(feature);
  }
  return needed;
}

namespace {

Unsupported for_want_of(const std::string& feature, const Job& job) {
  static const std::set<std::string> packages{"bitsandbytes", "deepspeed", "flash_attn",
                                              "kernels",      "peft",      "trl"};
  if (packages.contains(feature)) return {Obstacle::package_absent, feature};
  // An old release lacks hundreds of types.
  if (has_own_oracle(job) && feature == head_feature(job.head, job.shape.id))
    return {Obstacle::api_absent,
            job.head == Head::causal ? "causal model of this type" : "classifier of this type"};
  return {Obstacle::api_absent, feature};
}

Verdict verdict_on_probe(const std::string& feature, const nlohmann::json& raised) {
  const std::string module = raised.at("module");
  const std::string exception = raised.at("exception");
  Verdict verdict{.traceback = raised.at("traceback")};
  if (module.empty()) {
    verdict.summary = fmt::format("Cannot judge: asking the stack for {} raised {}", feature, exception);
    return verdict;
  }
  verdict.outcome = Outcome::crash;
  verdict.summary = fmt::format("{} is installed and does not import: {}", module, exception);
  verdict.causes = {unexplained};
  verdict.claims = {{"finishes", verdict.outcome, verdict.summary, verdict.causes}};
  return verdict;
}

}  // namespace

Features::Features(const std::string& greeting) {
  const nlohmann::json said = nlohmann::json::parse(greeting);
  said.at("features").get_to(present_);
  for (const auto& [feature, raised] : said.at("broken").items())
    broken_[feature] = verdict_on_probe(feature, raised);
}

bool Features::has(const std::string& feature) const {
  if (broken_.contains(feature)) {
    throw CannotJudge(fmt::format("asking the stack for {} raised {}", feature,
                                  last_lines(broken_.at(feature).traceback, 1)));
  }
  return present_.contains(feature);
}

ModelTypes Features::model_types() const {
  ModelTypes types;
  for (const std::string& feature : present_) {
    const std::string type = feature.substr(feature.rfind(' ') + 1);
    if (feature == head_feature(Head::causal, type)) types.causal.push_back(type);
    if (feature == head_feature(Head::single_label, type)) types.classifiers.push_back(type);
  }
  return types;
}

std::optional<Verdict> Features::verdict_before(const Job& job) const {
  // In order, since a broken package leaves its APIs unknown.
  for (const std::string& feature : features_needed(job)) {
    if (broken_.contains(feature)) return broken_.at(feature);
    if (!present_.contains(feature)) return not_run(for_want_of(feature, job));
  }
  return std::nullopt;
}

}  // namespace tunefork
