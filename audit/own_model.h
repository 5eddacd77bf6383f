// The reference of an audit: the stack's own model and adapter, in a fresh process, on the CPU, without the
// program's code. drivers/tunefork_audit/own_model.py is the other end.
#pragma once

#include "audit/confinement.h"
#include "audit/watch.h"
#include "reference/alignment.h"

namespace tunefork::audit {

// One row to run, and perhaps the part of a pass's gradient to send back through it.
struct RowToRun {
  nlohmann::json inputs;
  const Pass* pass = nullptr;
  int row = 0;
  std::vector<std::int64_t> columns;  // of the pass's output, for each of this row's
};

// As a label: the mean of the losses of all tokens, as in label smoothing.
inline constexpr std::int64_t every_token = -1;

// Positions of one pass's output, counted through its rows, each with a cross-entropy.
struct HeadPart {
  const Pass* pass = nullptr;
  std::vector<std::int64_t> positions;
  Tokens labels;  // all of them `every_token`, or none
  std::vector<double> weights;
};

// How a row's labels are scored.
struct Scoring {
  std::string attention;
  double temperature = 1;
  bool whole = false;                  // with entropies and sums of squares, which cost as much again
  std::optional<std::string> adapter;  // in place of those that train; empty for none
};

struct Answer {
  std::vector<Stored> outputs;
  StoredTensors gradients;     // summed over the request
  std::set<std::string> head;  // the tensors that something but the body may read
};

// Every request throws CannotJudge if the model raises or its process ends.
class OwnModel {
 public:
  // Returns at once, while the libraries are imported.
  OwnModel(const Python& python, fs::path folder, bool unconfined);
  ~OwnModel();
  OwnModel(const OwnModel&) = delete;
  OwnModel& operator=(const OwnModel&) = delete;

  // For the requests that follow.
  void become(const Facts& facts, const StoredTensors& weights);

  // Whether the model takes GELU from the error function where its config asks for the approximation by tanh.
  // Returns false, and changes nothing, if it asks for none.
  bool use_exact_gelu(bool exact);

  // Gives each row's output, as a pass has it.
  Answer run_rows(const std::vector<RowToRun>& rows, const std::string& attention);
  // Runs the head alone, on the hidden states that the program had. Gives the gradient of each part's
  // weighted losses by those states. A `bare` head is its last layer, without any scale or cap.
  Answer run_head(const std::vector<HeadPart>& parts, bool bare = false);
  // Each row needs a label, unless the model is a reward model.
  std::vector<TokenScores> token_scores(const std::vector<Row>& rows, const Scoring& scoring);
  // Of a loss that has these slopes by those scores.
  Tensors gradients_from(const std::vector<TokenScores>& slopes, const std::vector<Row>& rows,
                         const Scoring& scoring);
  // Gives the logits of one row: this model's, and those of the saved one. An adapter is loaded onto `base`.
  Answer run_saved(const fs::path& folder, const Tokens& tokens, const StoredTensors& base);
  // Gives every tensor in it.
  Answer read_file(const fs::path& file);

 private:
  Answer run_scores(const std::vector<TokenScores>& slopes, const std::vector<Row>& rows,
                    const Scoring& scoring);
  Answer ask(nlohmann::json request);

  fs::path folder_;
  std::array<int, 2> channel_;
  Confined process_;
  nlohmann::json model_;
  StoredTensors weights_;
  std::string attention_ = "eager";
  bool has_exact_gelu_ = false;
  int requests_ = 0;
};

}  // namespace tunefork::audit
