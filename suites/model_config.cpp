// The cases for one model that a user names.
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "suites/table.h"

namespace tunefork {
namespace {

// Those that people fine-tune such a checkpoint with.
std::vector<Head> heads_for(const std::string& type, const nlohmann::json& config) {
  const auto is_known = [&](Head head) { return known_model_types().has(head, type); };
  const std::string classes = config.value("architectures", nlohmann::json()).dump();
  const auto names = [&](const char* word) { return classes.find(word) != std::string::npos; };
  if (names("TokenClassification")) return {Head::token};
  if (names("SequenceClassification")) return {Head::single_label};
  if (names("MaskedLM") && is_known(Head::masked) && is_known(Head::single_label))
    return {Head::single_label, Head::masked};
  if (names("MaskedLM")) return {is_known(Head::masked) ? Head::masked : Head::single_label};
  if (is_known(Head::image_seq2seq)) return {Head::image_seq2seq};
  if (is_known(Head::image) && !names("CausalLM"))
    return is_known(Head::causal) ? std::vector{Head::causal, Head::image} : std::vector{Head::image};
  if (is_known(Head::seq2seq) && !names("CausalLM")) return {Head::seq2seq};
  if (is_known(Head::single_label) && !is_known(Head::causal)) return {Head::single_label};
  return {!is_known(Head::causal) && config.contains("vision_config") ? Head::image : Head::causal};
}

}  // namespace

std::vector<Case> cases_of_config(const std::string& config) {
  const auto json = nlohmann::json::parse(config, nullptr, false);
  if (!json.is_object()) throw BadInput("it is not a JSON object");
  const std::string type = json.value("model_type", nlohmann::json()).is_string() ? json["model_type"] : "";
  if (!RE2::FullMatch(type, R"(\w[\w.-]*)")) throw BadInput("it has no 'model_type' such as \"llama\"");
  ModelTypes types;
  for (const Head head : heads_for(type, json)) types.by_head[head] = {type};
  if (types.has(Head::causal, type) && config.find("router_aux_loss_coef") != std::string::npos)
    types.balanced = {type};
  return suites::architecture_cases(types, config);
}

bool could_be_an_architecture_case(const std::string& id) {
  std::string type;
  if (!RE2::FullMatch(id, R"(architectures/[^/*]+/([^/*]+)/[^/*]+/[^/*]+)", &type)) return false;
  return std::ranges::any_of(listed_heads, [&](const ListedHead& listed) {
    return std::ranges::count(suites::architecture_cases({{{listed.head, {type}}}, {type}}), id, &Case::id) >
           0;
  });
}

}  // namespace tunefork
