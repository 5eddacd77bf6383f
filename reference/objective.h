// The seam for objectives: a head, its labels and its loss. Each is a file in objectives/.
#pragma once

#include "base/random.h"
#include "records/calls.h"
#include "records/job.h"
#include "reference/declarations.h"

namespace tunefork {

struct Objective {
  std::string title;       // completes "a model with ..."
  std::string auto_class;  // of transformers
  std::string task_type;   // of peft; empty if it has none
  std::string plain_loss;  // the function of torch.nn.functional that a reproducer expects

  // Of from_pretrained.
  Keywords (*loading)(const Job&) = nullptr;
  // The parameters of a head that takes the place of the checkpoint's own.
  std::vector<Parameter> (*head)(const Job&) = nullptr;
  // What the row of that index should give. Unset where the labels are the tokens.
  std::vector<double> (*target)(const Job&, int index, Random&) = nullptr;
  // Its labels, where there are several and they are not its tokens. `counted` has those of a causal row.
  Tokens (*label_ids)(const Job&, const Tokens& counted, Random&) = nullptr;
  // A row's labels as the stack takes them.
  OrderedJson (*labels)(const Row&) = nullptr;

  // From the hidden states of the prompt, if there is one, and of `tokens`. Unset where only the stack's own
  // model supplies logits.
  Tensor (*logits)(const Pass&, const Tokens& tokens, const Tensor& hidden) = nullptr;
  RowLoss (*loss)(const Pass&, const Row&, const Tensor& logits) = nullptr;
};

const Objective& objective_of(const Job& job);

namespace definitions {
#define TUNEFORK_DECLARATION(name) Objective name();
TUNEFORK_OBJECTIVES(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
