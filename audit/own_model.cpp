#include "audit/own_model.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <unistd.h>

#include "audit/surroundings.h"
#include "base/errors.h"
#include "base/interruption.h"

namespace tunefork::audit {
namespace {

using nlohmann::json;

const RE2 approximate_gelu(R"re("gelu_(pytorch_tanh|new|fast)")re");

std::array<int, 2> new_channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw CannotJudge("cannot open a socket");
  return ends;
}

// It finds the same libraries as the program did, and is not observed.
Command command_for(const Python& python, const fs::path& folder, int input) {
  fs::create_directories(folder);
  std::vector<std::string> path = python.path;
  std::erase(path, fs::canonical(resource("drivers/audit/site")).string());
  Command command{{python.program, "-m", "tunefork_audit.own_model"}, python_environment(folder), input};
  command.environment.insert({{"PYTHONPATH", fmt::to_string(fmt::join(path, ":"))},
                              {"CUDA_VISIBLE_DEVICES", ""},
                              {"DS_ACCELERATOR", "cpu"}});
  return command;
}

}  // namespace

OwnModel::OwnModel(const Python& python, fs::path folder, bool unconfined)
    : folder_(std::move(folder)),
      channel_(new_channel()),
      process_(command_for(python, folder_, channel_[0]), folder_.parent_path(), unconfined) {}

OwnModel::~OwnModel() {
  for (const int end : channel_) close(end);
}

void OwnModel::become(const Facts& facts, const StoredTensors& weights) {
  model_ = facts.model;
  weights_ = weights;
}

bool OwnModel::use_exact_gelu(bool exact) {
  if (!RE2::PartialMatch(model_.at("config").get<std::string>(), approximate_gelu)) return false;
  has_exact_gelu_ = exact;
  return true;
}

Answer OwnModel::run_rows(const std::vector<RowToRun>& rows, const std::string& attention) {
  json entries = json::array();
  for (const RowToRun& row : rows) {
    json& entry = entries.emplace_back(json{{"inputs", row.inputs}});
    if (row.pass != nullptr)
      entry.update({{"gradient", row.pass->gradient}, {"row", row.row}, {"columns", row.columns}});
  }
  attention_ = attention;
  return ask({{"task", "rows"}, {"rows", entries}});
}

Answer OwnModel::run_head(const std::vector<HeadPart>& parts, bool bare) {
  json entries = json::array();
  for (const HeadPart& part : parts) {
    entries.push_back({{"hidden", part.pass->output},
                       {"positions", part.positions},
                       {"labels", part.labels},
                       {"weights", part.weights}});
  }
  return ask({{"task", "head"}, {"parts", entries}, {"bare", bare}});
}

Answer OwnModel::run_scores(const std::vector<TokenScores>& slopes, const std::vector<Row>& rows,
                            const Scoring& scoring) {
  json entries = json::array();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < rows[i].labels.size(); ++column) {
      if (rows[i].labels[column] != ignored_label) columns.push_back(column);
    }
    entries.push_back({{"tokens", rows[i].tokens},
                       {"columns", columns},
                       {"slopes", json::array({slopes[i].values, slopes[i].entropies})}});
  }
  attention_ = scoring.attention;
  return ask({{"task", "scores"},
              {"rows", entries},
              {"temperature", scoring.temperature},
              {"whole", scoring.whole},
              {"adapter", scoring.adapter ? json(*scoring.adapter) : json()}});
}

std::vector<TokenScores> OwnModel::token_scores(const std::vector<Row>& rows, const Scoring& scoring) {
  std::vector<TokenScores> scores;
  for (const Stored& output : run_scores(std::vector<TokenScores>(rows.size()), rows, scoring).outputs) {
    const Values all = output.read();
    const auto part = [&](std::size_t index) -> Values {
      return all[std::slice(index * all.size() / 3, all.size() / 3, 1)];
    };
    scores.push_back({part(0), part(1), part(2)});
  }
  return scores;
}

Tensors OwnModel::gradients_from(const std::vector<TokenScores>& slopes, const std::vector<Row>& rows,
                                 const Scoring& scoring) {
  return read_all(run_scores(slopes, rows, scoring).gradients);
}

Answer OwnModel::run_saved(const fs::path& folder, const Tokens& tokens, const StoredTensors& base) {
  attention_ = "eager";
  return ask({{"task", "saved"}, {"folder", folder.string()}, {"tokens", tokens}, {"base", base}});
}

Answer OwnModel::read_file(const fs::path& file) { return ask({{"task", "file"}, {"file", file.string()}}); }

Answer OwnModel::ask(json request) {
  request.update({{"model", model_}, {"weights", weights_}, {"attention", attention_}});
  if (has_exact_gelu_)
    RE2::GlobalReplace(&request["model"]["config"].get_ref<std::string&>(), approximate_gelu, R"("gelu")");
  const fs::path file = folder_ / std::to_string(++requests_);
  write_file(file, request.dump());
  const std::string line = file.string() + "\n";
  send(channel_[1], line.data(), line.size(), MSG_NOSIGNAL);
  const fs::path answered = file.string() + ".answer";
  while (!fs::exists(answered)) {
    stop_if_interrupted();
    if (process_.wait(std::chrono::milliseconds(5)))
      throw CannotJudge("the stack's own model, which is the reference, ended with: " +
                        last_lines(process_.output(), 1));
  }
  Answer answer;
  read_events(answered, [&](const json& event, const StoredTensors& tensors) {
    if (event.at("event") == "failure") {
      throw CannotJudge(fmt::format("the stack's own model, which is the reference, raised {}\n{}",
                                    event.at("exception").get<std::string>(),
                                    event.at("traceback").get<std::string>()));
    }
    answer.head = event.at("head");
    for (std::size_t i = 0; tensors.contains(fmt::format("outputs/{}", i)); ++i)
      answer.outputs.push_back(tensors.at(fmt::format("outputs/{}", i)));
    for (const auto& [name, stored] : tensors) {
      if (name.starts_with("gradients/")) answer.gradients[name.substr(name.find('/') + 1)] = stored;
    }
  });
  return answer;
}

}  // namespace tunefork::audit
