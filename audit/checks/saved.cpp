// Whether what the program saved last is the model that it trained.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

// The weights that an adapter is put on: the first ones, under the names that they have without it.
StoredTensors base_weights(const Reading& reading) {
  StoredTensors base;
  for (const auto& [name, weight] : reading.steps.front().ranks.front()->updates.front().before) {
    std::string plain = name;
    RE2::GlobalReplace(&plain, R"(\.(base_layer|original_module|token_adapter)\b)", "");
    const bool is_added =
        RE2::PartialMatch(name, R"(lora_|ia3_|modules_to_save|trainable_tokens|^prompt_encoder\.)");
    if (!is_added) base[plain] = weight;
  }
  return base;
}

double distance_of(const Save& save, const StoredTensors& weights, const Reading& reading, OwnModel& model) {
  const RowLayout& row = reading.steps.front().passes.front().rows.front();
  Tokens tokens = row.tokens_of(row.documents.at(0));
  tokens.resize(std::min<std::size_t>(tokens.size(), 32));
  model.become(reading.facts(), weights);
  const Answer answer = model.run_saved(save.copy, tokens, base_weights(reading));
  const Values trained = answer.outputs.at(0).read();
  const Values loaded = answer.outputs.at(1).read();
  return trained.size() == loaded.size() ? norm(Values(loaded - trained)) / norm(trained) : INFINITY;
}

void check_folder(const Save& save, const Reading& reading, OwnModel& model, Findings& findings) {
  const char* fix =
      "Save the model that the optimizer trained, with all that trains. Under FSDP or ZeRO 3, gather its "
      "weights first, as trainer.save_model does.";
  double distance = INFINITY;
  try {
    distance = distance_of(save, save.weights, reading, model);
  } catch (const CannotJudge& error) {
    const std::string message = error.what();
    if (message.find("from_pretrained") == std::string::npos) throw;
    return findings.fails(Requirement::saved,
                          {Cause::saved_model_does_not_load,
                           fmt::format("What the program saved in {} does not load: {}", save.path,
                                       message.substr(message.find(" raised ") + 8,
                                                      message.find('\n') - message.find(" raised ") - 8)),
                           fix,
                           {"saving"}});
  }
  for (const StoredTensors& earlier : reading.ranks.front()->checkpoints) {
    if (!(distance <= forward_tolerance))
      distance = std::min(distance, distance_of(save, earlier, reading, model));
  }
  findings.measured(Requirement::saved, {1, "logits", "the saved model", 0, 0, distance, forward_tolerance});
  if (!(distance <= forward_tolerance))
    findings.fails(Requirement::saved, {Cause::saved_weights_wrong,
                                        fmt::format("Loaded again, what the program saved in {} is not the "
                                                    "model that it trained: its logits differ by {:.2g}.",
                                                    save.path, distance),
                                        fix,
                                        {"saving"}});
}

// Their names are the program's choice, so tensors are known by their values.
void check_files(const Reading& reading, OwnModel& model, Findings& findings) {
  const std::vector<Save>& saves = reading.ranks.front()->saves;
  std::set<std::pair<std::size_t, double>> stored;
  for (const Save& save : saves) {
    for (const Stored& tensor : model.read_file(save.copy).outputs)
      stored.emplace(tensor.size(), norm(tensor.read()));
  }
  std::string missing;
  for (const Save& save : saves) {
    const auto lost = std::ranges::find_if(reading.facts().trainable, [&](const std::string& name) {
      return !stored.contains({save.weights.at(name).size(), norm(save.weights.at(name).read())});
    });
    if (lost == reading.facts().trainable.end()) return findings.holds(Requirement::saved);
    missing = *lost;
  }
  if (!reading.facts().sharding.empty())
    throw CannotJudge(
        "the program saves files of its own from a sharded model, which may each be a part of it");
  findings.fails(Requirement::saved,
                 {Cause::saved_weights_wrong,
                  fmt::format("What the program saved in {} lacks the trained values of {}.",
                              saves.back().path, missing),
                  "Save the state_dict() of the model that the optimizer trained, taken after training.",
                  {"saving"}});
}

}  // namespace

void check_saved(const Reading& reading, OwnModel& model, Findings& findings) {
  const Observation& first = *reading.ranks.front();
  if (first.end != End::finished) return;
  if (first.saves.empty()) return findings.remark("The program saved no model after it had begun to train.");
  if (!first.saves.back().is_last)
    findings.remark(
        fmt::format("The program trained on after it last saved, in {}.", first.saves.back().path));
  if (fs::is_directory(first.saves.back().copy))
    return check_folder(first.saves.back(), reading, model, findings);
  check_files(reading, model, findings);
}

}  // namespace tunefork::audit
