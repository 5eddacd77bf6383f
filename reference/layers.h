// The layers that architectures are built from. Every tensor is float64 and holds one row: [tokens, width].
#pragma once

#include <map>
#include <string>

#include "reference/checkpoint.h"
#include "reference/oracle.h"

namespace tunefork {

// One row on its way through a model.
struct Pass {
  const Job& job;
  const Checkpoint& checkpoint;
  const std::map<std::string, Tensor>& trainable;
  Misreading misreading;
  Tensor positions;                       // [tokens]
  Tensor allowed;                         // [tokens, tokens]: whether the first may attend to the second
  std::vector<Tensor>* routes = nullptr;  // collects each router's probabilities: [tokens, experts]
  std::map<std::string, Tensor>* outputs = nullptr;  // collects those of its tables, linear layers and norms
  const MicroBatch* seen = nullptr;                  // whose dropout masks it takes
  Offset offset;                                     // of the row in that
  std::map<std::string, double>* dropout_rates = nullptr;  // collects them, by the names of the masks

  bool has(const std::string& name) const;
  // The whole tensor; for small ones.
  Tensor operator[](const std::string& name) const;
};

struct RowLoss {
  Tensor sum;
  double labels = 0;  // what the mean divides by: tokens, rows, pairs or completions
};

// Both add the module's bias and the job's adapter, where it has them.
Tensor embed(const Pass& pass, const std::string& module, const Tensor& ids, std::int64_t ungraded_id = -1);
// `tied_to` names the module whose weight this one shares.
Tensor linear(const Pass& pass, const std::string& module, const Tensor& x, const std::string& tied_to = "");
// With one expert's matrix of the tensor `name`, which is [experts, in, out], and its row of `name`_bias.
Tensor expert_linear(const Pass& pass, const std::string& name, int expert, const Tensor& x);

// Srivastava et al., with the scaling done in training. The mask is the one that was seen under that name.
// `x` is [width], [tokens, width] or [heads, tokens, tokens].
Tensor dropout(const Pass& pass, const std::string& name, const Tensor& x, double rate);

// `x` over its root mean square.
Tensor normalised(const Pass& pass, const Tensor& x);
Tensor rms_norm(const Pass& pass, const std::string& module, const Tensor& x);
// Its weight is stored as the distance from 1.
Tensor offset_norm(const Pass& pass, const std::string& module, const Tensor& x);
Tensor layer_norm(const Pass& pass, const std::string& module, const Tensor& x);
Tensor swish(const Tensor& x);
Tensor gelu_erf(const Tensor& x);
Tensor gelu_tanh(const Tensor& x);

// [tokens, heads * head size] to [heads, tokens, head size].
Tensor split_heads(const Pass& pass, const Tensor& x);
// The angle a position by which each pair among `width` elements turns.
Tensor rotary_frequencies(double base, std::int64_t width);
// Turns a pair of each head's first elements for each frequency, and leaves the rest.
Tensor rotate(const Pass& pass, const Tensor& heads, const Tensor& frequencies);
// Whole heads, by the shape's base and scaling.
Tensor rotate(const Pass& pass, const Tensor& heads);

// Turns the products of queries and keys into what the softmax takes.
using Scoring = Tensor (*)(const Pass&, const Tensor& products);
Tensor by_head_size(const Pass& pass, const Tensor& products);

// Takes split heads and returns them joined. Query heads share key heads in consecutive groups, and all
// see the layer's prefix, if there is one. A token sees the last `window` tokens, or with 0 all.
// Where the architecture has dropout in its attention, that acts on the shares.
// `sinks` has one more score for each query head, whose share of the softmax goes to no value.
Tensor attend(const Pass& pass, int layer, const Tensor& queries, Tensor keys, Tensor values, int window = 0,
              Scoring scoring = by_head_size, const Tensor& sinks = {});

// 1 for each of a token's likeliest experts, and 0 for the others.
Tensor chosen_experts(const Shape& shape, const Tensor& routes);
// [tokens, experts]: the share of each among those that the router finds likeliest, and 0 for the others.
Tensor expert_shares(const Pass& pass, const std::string& router, const Tensor& x);
// Over all these routes: Fedus et al., "Switch Transformers", equation 4.
Tensor load_balancing_loss(const Shape& shape, const std::vector<Tensor>& routes);

// Summed over the rows of `logits`. The smoothed target puts 1 - e on the label and spreads e over all
// classes.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, double smoothing);

}  // namespace tunefork
