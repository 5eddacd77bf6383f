// Finds the definition behind each name of records/seams.h.
#include "reference/adapter.h"
#include "reference/alignment.h"
#include "reference/model.h"
#include "reference/objective.h"
#include "reference/optimizer.h"

namespace tunefork {

#define TUNEFORK_CASE(name)                             \
  case decltype(chosen)::name: {                        \
    static const auto definition = definitions::name(); \
    return definition;                                  \
  }

const Model& model_of(Architecture architecture) {
  static const Model unknown;
  switch (auto chosen = architecture) {
    TUNEFORK_MODELS(TUNEFORK_CASE)
    case Architecture::other: break;
  }
  return unknown;
}

const Objective& objective_of(const Job& job) {
  switch (auto chosen = job.objective.head) { TUNEFORK_OBJECTIVES(TUNEFORK_CASE) }
  __builtin_unreachable();
}

const AlignmentObjective& alignment_of(Alignment objective) {
  switch (auto chosen = objective) {
    TUNEFORK_ALIGNMENTS(TUNEFORK_CASE)
    case Alignment::none: break;
  }
  throw std::logic_error("a supervised job has no such objective");
}

const Adapter& adapter_of(const AdapterSettings& settings) {
  switch (auto chosen = settings.method) { TUNEFORK_ADAPTERS(TUNEFORK_CASE) }
  __builtin_unreachable();
}

const Optimizer& optimizer_of(const OptimizerSettings& settings) {
  switch (auto chosen = settings.algorithm) { TUNEFORK_OPTIMIZERS(TUNEFORK_CASE) }
  __builtin_unreachable();
}

#undef TUNEFORK_CASE

nlohmann::json usual_dimensions(const Shape& shape) {
  return {{"hidden_size", shape.hidden},
          {"num_hidden_layers", shape.layers},
          {"num_attention_heads", shape.heads},
          {"max_position_embeddings", shape.positions}};
}

}  // namespace tunefork
