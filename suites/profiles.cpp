// All the suites, and the profiles that choose among their cases.
#include <algorithm>

#include "base/errors.h"
#include "base/random.h"
#include "records/waiver.h"
#include "suites/space/space.h"
#include "suites/table.h"

namespace tunefork {
namespace {

// At most two ranks, since every rank imports the stack.
const std::vector<std::string> smoke{
    "fabric/all-reduce/-/-/ddp2",
    "fabric/copies/-/-/split2",
    "models/architecture/llama-2-7b/full/single",
    "models/architecture/qwen2.5-14b/full/single",
    "models/architecture/falcon-7b/full/single",
    "loss/first-label/llama-2-7b/full/single",
    "loss/label-smoothing/llama-2-7b/full/single",
    "accumulation/*-rows/llama-2-7b/full/single",
    "data_parallel/*-rows/llama-2-7b/full/ddp2",
    "lora/attention/llama-2-7b/lora/*",
    "prompt_tuning/first-label/llama-2-7b/prompt/single",
    "classification/accumulation/llama-2-7b/full/single",
    "classification/pad-inside-row/llama-2-7b/full/single",
    "classification/ranks/llama-2-7b/full/ddp2",
    "last_batch/short-window/llama-2-7b/full/single",
    "last_batch/two-epochs/llama-2-7b/full/single",
    "optimizer/weight-decay/llama-2-7b/full/single",
    "precision/bf16-autocast/llama-2-7b/full/single",
    "checkpoint/resume-second-epoch/llama-2-7b/full/single",
    "checkpoint/resume-short-window/llama-2-7b/full/single",
    "evaluation/predict/llama-2-7b/full/ddp2",
    "vocabulary/token-beyond-table/llama-2-7b/full/single",
    "sharding/accumulation/llama-2-7b/full/fsdp*x2",
    "sharding/accumulation/llama-2-7b/full/zero3x2",
    "placement/in-order/llama-2-7b/full/split2",
    "placement/head/llama-2-7b/lora/split4",
    "incidents/5b-window-at-epoch-end/granite-20b/full/fsdp1x2",
    "objectives/dpo-loss/llama-2-7b/lora/single",
    "objectives/grpo-accumulation/llama-2-7b/full/single",
    "parallelism/plain/qwen3/full/tp2",
    "kernels/liger/llama-3.1-8b/full/single",
    "pairs/edge-case=packed+no-ragged/llama-2-7b/full/single",
};

const std::vector<std::string> standard_kernels{"kernels/liger*/llama-3.1-8b/**",
                                                "kernels/liger/**",
                                                "kernels/liger-steps/*/lora/*",
                                                "kernels/fused-head-*/llama-2-7b/full/*",
                                                "kernels/cut-cross-entropy/*/full/*",
                                                "kernels/flash-*/llama-3.1-8b/**",
                                                "kernels/compile-aot-eager/llama-2-7b/full/*"};

constexpr int pairs_to_each_in_standard = 6;

bool matches_any(const std::vector<std::string>& globs, const Case& candidate) {
  return std::ranges::any_of(globs,
                             [&](const std::string& glob) { return glob_matches(glob, candidate.id); });
}

bool is_in(Profile profile, const Case& candidate) {
  if (profile == Profile::smoke) return matches_any(smoke, candidate);
  if (profile == Profile::full) return true;
  // Each takes 10 s or more.
  if (matches_any({"pairs/**"}, candidate) && candidate.job.kernels != KernelSettings{}) return false;
  // A case stays in or out as others are added.
  if (matches_any({"pairs/**"}, candidate))
    return stable_hash(candidate.id) % pairs_to_each_in_standard == 0 || matches_any(smoke, candidate);
  if (matches_any({"architectures/**", "trl/**"}, candidate)) return false;
  if (matches_any({"parallelism/**", "kernels/**"}, candidate) && has_own_oracle(candidate.job)) return false;
  if (matches_any({"kernels/**"}, candidate))
    return matches_any(standard_kernels, candidate) && candidate.job.shape.experts == 0;
  if (candidate.job.model.hub_kernels != HubKernels::none) return false;  // they need the network
  if (matches_any({"models/*/gemma-3-27b@slice/**", "models/*/qwen3-30b-a3b@slice/**",
                   "models/*/qwen3.5-4b@slice/**", "models/*/gpt-oss-20b@slice/**"},
                  candidate))
    return false;  // too wide for its time
  const Size size = candidate.job.shape.size;
  return size == Size::tiny || size == Size::slice || candidate.job.shape.id.empty();
}

std::vector<Case> chosen_among(const std::vector<Case>& cases, Profile profile,
                               const std::vector<std::string>& globs) {
  std::vector<Case> chosen;
  std::ranges::copy_if(cases, std::back_inserter(chosen), [&](const Case& entry) {
    return globs.empty() ? is_in(profile, entry) : matches_any(globs, entry);
  });
  return chosen;
}

std::vector<suites::Suite> all_suites() {
  using namespace suites;
  // The fabric comes first: if it fails, nothing after it can be trusted.
  return {fabric(),        models(),
          loss(),          accumulation(),
          data_parallel(), low_rank_adapters(),
          prompt_tuning(), classification(),
          last_batch(),    optimizer(),
          precision(),     checkpoint(),
          evaluation(),    suites::vocabulary(),
          sharding(),      placement(),
          incidents(),     pairs(),
          architectures(), trl(),
          objectives(),    parallelism(),
          kernels()};
}

std::map<std::string, std::string> gather_titles() {
  std::map<std::string, std::string> titles;
  for (suites::Suite& suite : all_suites()) titles.merge(suite.titles);
  return titles;
}

std::vector<Case> gather() {
  std::vector<Case> all;
  for (const suites::Suite& suite : all_suites()) {
    for (const suites::Cases& table : suite.tables) {
      for (const Case& entry : table)
        all.push_back({suite.name + "/" + entry.id, entry.requirement, entry.job});
    }
  }
  return all;
}

}  // namespace

Profile profile_named(const std::string& name) {
  if (name == "smoke") return Profile::smoke;
  if (name == "standard") return Profile::standard;
  if (name != "full") throw BadInput("'" + name + "' is no profile; there are smoke, standard and full");
  return Profile::full;
}

const std::vector<Case>& all_cases() {
  static const std::vector<Case> all = gather();
  return all;
}

const std::map<std::string, std::string>& requirement_titles() {
  static const std::map<std::string, std::string> titles = gather_titles();
  return titles;
}

std::vector<Case> select_cases(Profile profile, const std::vector<std::string>& globs) {
  std::vector<Case> chosen = chosen_among(all_cases(), profile, globs);
  for (const std::string& glob : globs) {
    if (std::ranges::any_of(chosen, [&](const Case& entry) { return glob_matches(glob, entry.id); }))
      continue;
    if (space::is_id_of_a_point(glob)) {
      chosen.push_back(space::case_at(glob.substr(0, glob.find('/')), space::point_named(glob)));
      continue;
    }
    throw BadInput("no case matches '" + glob +
                   "'. An id is suite/scenario/model/method/layout; '*' stays inside " +
                   "one segment and '**' crosses them. 'tunefork list --profile full' prints all ids" +
                   (glob.starts_with("explore/") ? " but those of explore, which must be given whole" : ""));
  }
  return chosen;
}

std::vector<Case> select_new_cases(Profile profile, const std::vector<std::string>& globs,
                                   ModelTypes offered) {
  // One Auto class has both kinds of model that take images, and a new type is taken for a decoder.
  offered.by_head.erase(Head::image_seq2seq);
  const ModelTypes& known = known_model_types();
  for (auto& [head, types] : offered.by_head) {
    std::erase_if(types, [&](const std::string& type) {
      return known.has(head, type) || (head == Head::image && known.has(Head::image_seq2seq, type));
    });
  }
  return chosen_among(suites::architecture_cases(offered), profile, globs);
}

}  // namespace tunefork
