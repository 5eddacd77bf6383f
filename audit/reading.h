// One optimizer step over all ranks, and what the reference makes of it. The checks start from here.
#pragma once

#include "audit/documents.h"
#include "audit/own_model.h"
#include "judge/comparison.h"

namespace tunefork::audit {

// Which token a position was found to be trained on.
enum class Target { next, own, after_next, loaders_label, other, unknown };

// A position of the output, or a classifier's row, that has a gradient.
struct Trained {
  int row = 0;
  std::int64_t position = 0;  // in the output, virtual tokens included
  Target target = Target::unknown;
  std::int64_t label = 0;
  double weight = 0;     // of its loss in what this rank differentiated
  double smoothing = 0;  // the part of that which goes to every token
};

struct PassReading {
  int rank = 0;
  const Pass* pass = nullptr;
  std::vector<RowLayout> rows;
  std::vector<Trained> trained;
  std::vector<std::vector<double>> distances;  // of each row's documents, from their outputs alone
};

enum class Loss {
  usual,         // a cross-entropy at each position; for a classifier, also a binary one or a squared error
  bare_head,     // the same, on logits that lack the model's scale or cap
  wrong_labels,  // a cross-entropy, of which only a sample of the labels is known
  own,           // anything else
};

struct StepReading {
  int number = 0;
  std::vector<const Step*> ranks;
  std::vector<PassReading> passes;
  Loss loss = Loss::own;
  std::string loss_name;
  std::string attention;               // of the reference
  std::set<std::string> outside_body;  // tensors
  std::set<std::string> head;          // those of them whose gradients do not all come through the output
  // The sum over all passes of the gradients that follow from the loss, for the tensors where that is known.
  StoredTensors body_gradients;
  StoredTensors head_gradients;
  double head_factor = 1;
  bool has_documents_as_alone = true;  // the output of each is that of the document by itself
  std::string without_gradients;       // why the body's are not known, if they are not
  // What the ranks' losses were in effect multiplied by, once the gradients have been found to follow.
  std::optional<double> scale;
};

// All ranks of one run, in order, and the steps that each of them recorded.
struct Reading {
  std::vector<const Observation*> ranks;
  std::vector<StepReading> steps;

  const Facts& facts() const { return ranks.front()->facts; }
};

// Needs no model.
Reading lay_out(const std::vector<const Observation*>& ranks);

// How far a document's output may be from the reference's, relative to that.
inline constexpr double forward_tolerance = fp32_tolerances.relative;

// Fills in each pass's distances, and the body's gradients.
void run_documents(StepReading& step, const Facts& facts, OwnModel& model);
// The largest distance of any document with another kind of attention.
double distance_with(const std::string& attention, const StepReading& step, OwnModel& model);
// Of some of the passes alone. Both kinds of gradient are in it.
Tensors gradients_of(const StepReading& step, const std::function<bool(const PassReading&)>& counts,
                     const Facts& facts, OwnModel& model);
// Of all of them.
Tensors expected_gradients(const StepReading& step);

// Reads each position's label and weight from the gradient that came back to it, and fills in the head's
// gradients. For a cross-entropy that gradient is the weight times a direction which only the label decides.
void read_loss(StepReading& step, const Facts& facts, OwnModel& model);
void read_classifiers_loss(StepReading& step);
// The head's gradients for what read_loss has found.
StoredTensors head_gradients_of(const std::vector<PassReading>& passes, bool bare, OwnModel& model);

// The column of the token that a position of the output should predict.
std::int64_t next_column(const PassReading& pass, const Trained& trained);

}  // namespace tunefork::audit
