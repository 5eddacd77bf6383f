#include "reports/traits.h"

#include <re2/re2.h>

#include <list>
#include <map>

#include "base/errors.h"
#include "fixtures/shapes.h"

namespace tunefork {
namespace {

// The first whose pattern is found gives its words.
class Wordings {
 public:
  Wordings(std::initializer_list<std::pair<const char*, const char*>> entries) {
    for (const auto& [pattern, words] : entries) entries_.emplace_back(pattern, words);
  }

  std::string of(const std::string& text, const std::string& otherwise) const {
    for (const auto& [pattern, words] : entries_) {
      if (RE2::PartialMatch(text, pattern)) return words;
    }
    return otherwise;
  }

 private:
  std::list<std::pair<RE2, std::string>> entries_;
};

}  // namespace

JobTraits traits_of(const std::string& id) {
  static const RE2 segments("([^/]+/[^/]+)/([^/@]+)[^/]*/([^/]+)/([^/]+)");
  static const Wordings methods{{"^full", "full tuning"},     {"^lora", "LoRA"},
                                {"^qlora", "QLoRA"},          {"^dora", "DoRA"},
                                {"^prompt", "prompt tuning"}, {"^prefix", "prefix tuning"}};
  static const Wordings strategies{{"^single", "one GPU"},
                                   {"^ddp", "DDP"},
                                   {"^dp", "DataParallel"},
                                   {"^split", "a device map"},
                                   {"^fsdp1", "FSDP1"},
                                   {"^fsdp2", "FSDP2"},
                                   {"^hsdp", "HSDP"},
                                   {"^zero0", "DeepSpeed without ZeRO"},
                                   {"^zero1", "ZeRO 1"},
                                   {"^zero2", "ZeRO 2"},
                                   {"^zero3", "ZeRO 3"},
                                   {"^tp", "tensor parallelism"},
                                   {"^ep", "expert parallelism"},
                                   {"^cp", "context parallelism"},
                                   {"^sp", "Ulysses"}};
  static const Wordings trainers{{R"(^objectives/dpo|[=-]dpo($|\+))", "DPOTrainer"},
                                 {R"(^objectives/orpo|[=-]orpo($|\+))", "ORPOTrainer"},
                                 {R"(^objectives/kto|[=-]kto($|\+))", "KTOTrainer"},
                                 {"^objectives/reward|objective=reward", "RewardTrainer"},
                                 {R"(^objectives/grpo|[=-]grpo($|\+))", "GRPOTrainer"},
                                 {R"(^trl/|driver=trl|\bsft\b)", "SFTTrainer"},
                                 {"[@=]accelerate", "a loop over Accelerator"}};
  std::string scenario;
  std::string model;
  std::string method;
  std::string layout;
  if (!RE2::FullMatch(id, segments, &scenario, &model, &method, &layout) || model == "-") return {};
  return {model, methods.of(method, method), strategies.of(layout, layout), trainers.of(scenario, "Trainer")};
}

std::string model_type_of(const std::string& model) try {
  return shape_named(model).type;
} catch (const BadInput&) {
  return model;
}

std::vector<std::string> plainer_than(std::string JobTraits::* trait, const std::string& value) {
  static const JobTraits plainest{"llama", "full tuning", "one GPU", "Trainer"};
  static const std::map<std::string, std::string> next{{"QLoRA", "LoRA"},
                                                       {"DoRA", "LoRA"},
                                                       {"FSDP1", "DDP"},
                                                       {"FSDP2", "DDP"},
                                                       {"HSDP", "FSDP2"},
                                                       {"context parallelism", "FSDP2"},
                                                       {"DeepSpeed without ZeRO", "ZeRO 1"},
                                                       {"ZeRO 1", "ZeRO 2"},
                                                       {"ZeRO 2", "DDP"},
                                                       {"ZeRO 3", "ZeRO 2"},
                                                       {"Ulysses", "ZeRO 3"},
                                                       {"tensor parallelism", "DDP"},
                                                       {"expert parallelism", "tensor parallelism"}};
  std::vector<std::string> plainer;
  for (std::string own = value; own != plainest.*trait; plainer.push_back(own))
    own = next.contains(own) ? next.at(own) : plainest.*trait;
  return plainer;
}

}  // namespace tunefork
