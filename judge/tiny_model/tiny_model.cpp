#include "judge/tiny_model/tiny_model.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "fixtures/materials.h"
#include "fixtures/model_types.h"
#include "judge/tiny_model/faults.h"
#include "judge/tiny_model/roles.h"
#include "records/job_field.h"
#include "records/safetensors.h"
#include "reference/adapter.h"

namespace tunefork {
namespace {

std::string failure_of(const RankTrace& rank) {
  if (rank.ending == Ending::hung) return "it hangs";
  std::string text = rank.exception;
  RE2::GlobalReplace(&text, R"(\s+)", " ");
  return text.size() > 240 ? text.substr(0, 240) + "..." : text;
}

bool has_parameter(const Shape& shape, const char* pattern) {
  const RE2 wanted(pattern);
  return std::ranges::any_of(shape.parameters, [&](const Parameter& parameter) {
    return RE2::PartialMatch(parameter.name, wanted);
  });
}

// `tables` are the modules of the embedding and the head.
std::vector<std::string> every_layer(const Shape& shape, std::vector<std::string> tables) {
  for (const auto& [name, size, role, trainable] : shape.parameters) {
    if (!RE2::FullMatch(name, every_layer_pattern) || RE2::FullMatch(name, refused_layer_pattern)) continue;
    if (role == Role::linear || role == Role::transposed_linear)
      tables.push_back(name.substr(0, name.rfind('.')));
    if (role == Role::experts || role == Role::transposed_experts) tables.push_back(name);
  }
  return tables;
}

std::vector<std::string> one_layer(const Shape& shape) {
  std::vector<std::string> targets;
  for (const auto& [name, size, role, trainable] : shape.parameters) {
    if ((role == Role::linear || role == Role::transposed_linear) &&
        RE2::FullMatch(name, one_layer_pattern) && !RE2::FullMatch(name, refused_layer_pattern))
      targets.push_back(name.substr(0, name.rfind('.')));
  }
  return targets;
}

std::vector<std::string> usual_targets(const Shape& shape) {
  for (const char* pattern : lora_target_patterns) {
    std::vector<std::string> targets;
    for (const Parameter& parameter : shape.parameters) {
      std::string module;
      const bool linear = parameter.role == Role::linear || parameter.role == Role::transposed_linear;
      if (linear && RE2::FullMatch(parameter.name, pattern, &module)) targets.push_back(module);
    }
    if (!targets.empty()) return targets;
  }
  return {};
}

// An automatic map keeps each layer whole and leaves room for the largest, so it may not split a model that
// has a quarter of its weights in one layer or table.
bool is_uneven(const std::map<std::string, std::int64_t>& tensor_sizes) {
  static const RE2 layer(R"(^(.*?\.\d+)\.)");
  std::map<std::string, std::int64_t> units;
  std::int64_t total = 0;
  for (const auto& [name, size] : tensor_sizes) {
    std::string unit = name;
    RE2::PartialMatch(name, layer, &unit);
    units[unit] += size;
    total += size;
  }
  return std::ranges::any_of(units, [&](const auto& unit) { return 4 * unit.second > total; });
}

OwnAnswer answer_in(RankTrace rank) try {
  if (rank.ending != Ending::finished)
    throw CannotJudge("the stack's own model fails as the reference, with " + failure_of(rank));
  const nlohmann::json facts = nlohmann::json::parse(rank.description);
  return {facts.at("batches"), std::move(rank.outputs), facts.at("checksums"), facts.at("differentiated")};
} catch (const nlohmann::json::exception&) {
  throw CannotJudge("the stack's own model did not record what it ran as the reference");
}

}  // namespace

Reason tiny_model_lacks(const Job& job) {
  const TinyLimits limits = tiny_limits(job);
  if (!limits.no_model.empty() && job.shape.config.empty())
    return Unsupported{Obstacle::no_tiny_model, limits.no_model};
  if (limits.no_image_inputs)
    return Unsupported{Obstacle::unfit_tiny_model,
                       "cannot be given an image, whose form tunefork does not know"};
  if (limits.no_linear_layers && uses_lora(job.adapter))
    return Unsupported{Obstacle::unfit_tiny_model, "has no linear layer for LoRA"};
  if (limits.too_uneven && job.model.mapping != Mapping::none)
    return Unsupported{Obstacle::unfit_tiny_model, "has too much of its weights in one part to be split"};
  return std::nullopt;
}

TinyModel::TinyModel(const JobPlan& plan, const TraceOf& trace_of)
    : plan_(plan), trace_of_(trace_of), job_(with_role(plan, "job").job), shape_(job_.shape) {
  const RankTrace built = trace("build");
  if (built.ending == Ending::finished) take_in(built);
  failure_ = is_listed(job_) ? listed_failure(built, "build", "real-size") : unlisted_failure(built);
}

RankTrace TinyModel::trace(std::string_view role) const {
  Trace whole = trace_of_(with_role(plan_, role));
  if (whole.ranks.empty()) throw CannotJudge(fmt::format("no rank reported the job '{}'", role));
  return std::move(whole.ranks.front());
}

std::optional<Verdict> TinyModel::listed_failure(const RankTrace& built, std::string_view role,
                                                 std::string_view real_size) const {
  std::optional<Verdict> failure = tiny_model_failure(with_role(plan_, role).job, built);
  if (!failure || !is_failure(failure->outcome)) return failure;
  if (built.phase == "being given an image")
    return in_doubt(*failure, "tunefork may have made the image wrongly");
  if (asks_for_a_package(built))
    return in_doubt(*failure, "the model asks for a package that the stack may never have had");
  if (misses_a_config_value(built))
    return in_doubt(*failure, "this release's default config of the model may be incomplete");
  if (may_come_from_sizes(built) && !raise_alike(trace(real_size), built))
    return in_doubt(*failure, "tunefork's shrinking may not fit this release of the model");
  return failure;
}

std::optional<Verdict> TinyModel::unlisted_failure(const RankTrace& built) const {
  const bool is_users = !job_.shape.config.empty();
  std::optional<Verdict> failure = tiny_model_failure(with_role(plan_, "build").job, built);
  if (!failure) return is_users ? failure_before_shrinking() : std::nullopt;
  if (!is_failure(failure->outcome)) return failure;
  const std::optional<Verdict> control =
      has_default_as_control(job_)
          ? listed_failure(trace("default-build"), "default-build", "default-build-real-size")
          : std::nullopt;
  if (control && control->outcome == failure->outcome && control->summary == failure->summary) {
    failure->notes.emplace_back("The default config of this type fails the same way.");
    return failure;
  }
  return in_doubt(*failure, is_users ? "the fault may be in the config or in tunefork's shrinking of it"
                                     : "this type is new to tunefork, whose shrinking may have broken it");
}

// Shrinking mends sizes and ids that do not fit together.
std::optional<Verdict> TinyModel::failure_before_shrinking() const {
  const RankTrace real = trace("real-size");
  if (!may_come_from_sizes(real) || cannot_run_on_shapes(real)) return std::nullopt;
  if (raise_alike(real, trace("default-real-size"))) return std::nullopt;
  return in_doubt(*tiny_model_failure(with_role(plan_, "build").job, real),
                  "the config does not work at its real size");
}

void TinyModel::take_in(const RankTrace& built) try {
  const nlohmann::json facts = nlohmann::json::parse(built.description);
  const std::map<std::string, Role> roles = facts.at("roles");
  const std::string base = facts.at("base").get<std::string>() + ".";
  std::map<std::string, std::int64_t> sizes = facts.at("buffers");
  for (const auto& [name, array] : built.initial) {
    shape_.parameters.push_back({name, array.shape, roles.at(name), built.trainable.contains(name)});
    sizes[name] = elements(std::vector{shape_.parameters.back()});
    const std::string module = name.substr(0, name.find('.'));
    if (!name.starts_with(base) && std::ranges::count(head_, module) == 0) head_.push_back(module);
  }
  shape_.config = facts.at("config");
  shape_.takes_positions = facts.at("takes_positions");
  if (takes_images(job_.objective.head)) shape_.image_inputs = facts.at("image_inputs").dump();
  splits_ = facts.at("splits");
  plans_ = facts.value("plans", plans_);
  recomputes_ = facts.at("recomputes");
  targets_ = job_.adapter.every_layer       ? every_layer(shape_, facts.at("tables"))
             : job_.adapter.last_layer_only ? one_layer(shape_)
                                            : usual_targets(shape_);
  uneven_ = is_uneven(sizes);
  offers_load_balancing_ = facts.at("offers_balance");
  gives_load_balancing_ = built.outputs.contains("balance/0");
  later_jobs_agree_ = facts.at("lora_targets") == targets_ && facts.at("head") == head_;
  weights_ = built.initial;
} catch (const std::exception&) {
  throw CannotJudge("the job that built the tiny model did not describe it");
}

std::optional<Verdict> TinyModel::verdict_before() const {
  const Job& job = job_;
  if (failure_) return failure_;
  if (const Reason reason = lacks(job)) return not_run(*reason);
  if (job.objective.load_balancing > 0 && !gives_load_balancing_) {
    return failed_claim(Claim::gradients, Cause::balance_dropped,
                        "The model takes router_aux_loss_coef and returns no load-balancing loss, so nothing "
                        "keeps its experts in use.");
  }
  if (uses_lora(job.adapter) && targets_.empty())
    return Verdict{Outcome::error,
                   "Cannot judge: tunefork finds no linear layer in this model to put LoRA on."};
  if (uses_lora(job.adapter) && !later_jobs_agree_)
    return Verdict{Outcome::error,
                   "Cannot judge: the job was told to train other modules than tunefork chooses."};
  // An even model that is not split fails its job.
  if (job.model.mapping != Mapping::none && uneven_ && stays_on_one_device()) {
    return Verdict{Outcome::error,
                   "Cannot judge: the automatic device map leaves the tiny model on one device, perhaps only "
                   "because much of it is in one part."};
  }
  return std::nullopt;
}

Reason TinyModel::lacks(const Job& job) const {
  if (job.model.mapping != Mapping::none && !splits_)
    return Unsupported{Obstacle::api_absent, "automatic device map for this type"};
  if (job.layout.division.tensors > 1 && !plans_.contains("tp"))
    return Unsupported{Obstacle::api_absent, "plan of tensor parallelism for this type"};
  if (job.layout.division.experts > 1 && !plans_.contains("ep"))
    return Unsupported{Obstacle::api_absent, "plan of expert parallelism for this type"};
  if (job.layout.division.experts > 1 && !has_parameter(shape_, "expert"))
    return Unsupported{Obstacle::unfit_tiny_model, "has no experts to divide"};
  if (job.model.checkpointing != Checkpointing::off && !recomputes_)
    return Unsupported{Obstacle::api_absent, "gradient checkpointing for this type"};
  if (job.adapter.last_layer_only && targets_.empty())
    return Unsupported{Obstacle::unfit_tiny_model, "has no second layer with linear layers of its own"};
  if (job.objective.load_balancing > 0 && !offers_load_balancing_)
    return Unsupported{Obstacle::api_absent, "router_aux_loss_coef for this type"};
  // Some types have dense models too, whose configs keep the setting.
  if (job.objective.load_balancing > 0 && !gives_load_balancing_ &&
      !has_parameter(shape_, "expert|router|moe"))
    return Unsupported{Obstacle::unfit_tiny_model, "has no experts to balance"};
  if (job.loader.padding == Side::right) return std::nullopt;
  if (job.objective.head != Head::causal && !has_parameter(shape_, R"(^score\.)"))
    return Unsupported{Obstacle::no_left_padding, "an encoder's classifier"};
  if (!shape_.takes_positions && has_parameter(shape_, "embed_positions|position_embed"))
    return Unsupported{Obstacle::no_left_padding,
                       "a model that has absolute positions and takes no position_ids"};
  return std::nullopt;
}

bool TinyModel::stays_on_one_device() const {
  const RankTrace rank = trace("place");
  return rank.ending == Ending::finished && nlohmann::json::parse(rank.description).size() == 1;
}

Job TinyModel::fitted(Job job) const {
  job.shape = shape_;
  job.adapter.targets = targets_;
  if (is_new_head(job.objective.head) && uses_lora(job.adapter)) job.adapter.also_train = head_;
  return job;
}

Job TinyModel::with_weights(const Job& planned, const fs::path& folder) const {
  Job job = fitted(planned);
  job.paths.loaded = folder / "loaded.safetensors";
  job.paths.seeded = folder / "seeded.safetensors";
  write_safetensors(job.paths.loaded, weights_);
  write_seeded_weights(job);
  return job;
}

const OwnAnswer& TinyModel::answer(const Misreading& misreading) {
  const std::string role = oracle_role(misreading);
  if (!answers_.contains(role)) answers_.emplace(role, answer_in(trace(role)));
  return answers_.at(role);
}

}  // namespace tunefork
