// The seam for architectures: all that tunefork knows of one. Each is a file in models/.
#pragma once

#include <functional>

#include "records/feature.h"
#include "records/job.h"
#include "reference/declarations.h"
#include "reference/parameter_list.h"

namespace tunefork {

// A real model of the architecture, whose id names it in cases.
struct KnownShape {
  Shape real;
  // Of its tiny size, which keeps the ratio of query to key heads where a small number can.
  struct Heads {
    int queries = 0;
    int keys = 0;
    int size = 0;
    int hidden = 19;          // where the real heads together are not as wide as the hidden state
    double norm_epsilon = 0;  // if it is not the real one
  } tiny;
};

// Where an architecture keeps its parts.
struct Anatomy {
  std::string embedding = "model.embed_tokens";            // the token table's module
  std::string layers = "model.layers";                     // followed by ".N"
  std::string classifier = "score";                        // the classification head's module
  std::vector<std::string> attention{"q_proj", "v_proj"};  // the projections that LoRA adapts by default
};

// The uniform distribution that a tensor's seeded values are drawn from.
struct Seeding {
  float centre = 0;
  float spread = 0;  // half its width
};

struct Model {
  std::string type;                // config.json's model_type
  std::string layer_class;         // that FSDP wraps
  std::vector<KnownShape> shapes;  // the first stands in for a user's model of this type
  Anatomy anatomy;
  Needs needs;
  int slice_layers = 1;  // more, if it has kinds of layer that differ within a short row

  bool is_encoder = false;            // each token sees all others, and a head with a bias reads the first
  bool pad_is_constant = false;       // the pad token's embedding gets no gradient
  bool is_transposed = false;         // its layers store their weights as [in, out]
  bool has_key_groups = false;        // its config says how many key heads there are
  bool tied_by_default = true;        // where its config does not say
  bool has_attention_dropout = true;  // its config passes the job's rate to its attention
  bool kernels_may_disagree = false;  // its body reads Misreading::default_attention

  // Whether a config of this type is of this architecture. Unset, it is unless another's says so.
  bool (*claims_config)(const nlohmann::json& config) = nullptr;
  // Its own keys of config.json, in the spelling that releases from 4.35 to 5 all accept.
  std::function<nlohmann::json(const Shape&, double dropout)> config;
  // Those of the body, in the model's order.
  std::function<void(const Shape&, ParameterList&)> parameters;
  // From token embeddings to the hidden states that a head reads: [tokens, hidden].
  std::function<Tensor(const Pass&, Tensor)> body;
  // What it does to a causal head's logits, if anything.
  Tensor (*finish_logits)(const Shape&, const Tensor& logits) = nullptr;
  // How many of its layers have softmax attention, if not all.
  int (*attention_layers)(const Shape&) = nullptr;
  // For tensors whose usual seeded values would hide a trait, or be unlike trained ones.
  Seeding (*seeding)(const Parameter&, Seeding usual) = nullptr;
};

// That of `other` has no shapes and no functions.
const Model& model_of(Architecture architecture);
inline const Model& model_of(const Shape& shape) { return model_of(shape.architecture); }

// How many layers run an attention kernel.
inline int attention_layers(const Shape& shape) {
  const auto count = model_of(shape).attention_layers;
  return count != nullptr ? count(shape) : shape.layers;
}

// The keys for a model's size that most configs share.
nlohmann::json usual_dimensions(const Shape& shape);

namespace definitions {
#define TUNEFORK_DECLARATION(name) Model name();
TUNEFORK_MODELS(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
