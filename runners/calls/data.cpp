// A job's rows and their collator.
#include "fixtures/rows.h"
#include "reference/objective.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

OrderedJson tokenized(const Job& job, const std::vector<Row>& rows) {
  OrderedJson all = OrderedJson::array();
  for (const Row& row : rows) {
    if (is_aligning(job) && job.task == Task::train) {
      OrderedJson& own =
          all.emplace_back(OrderedJson{{"prompt", prompt_of(row)}, {"completion", completion_of(row)}});
      if (!row.rejected.empty()) own["rejected"] = row.rejected;
      if (!is_grpo(job)) own["target"] = row.target.front();
      continue;
    }
    all.push_back({{"input_ids", row.tokens}, {"labels", objective_of(job).labels(row)}});
    if (has_encoder_and_decoder(job.objective.head) && !row.target.empty()) all.back()["scored"] = row.target;
    if (!row.positions.empty()) all.back()["position_ids"] = row.positions;
  }
  return all;
}

Keywords collator_arguments(const Job& job) {
  const Loader& loader = job.loader;
  const bool left = loader.padding == Side::left;
  Keywords arguments{{"pad_id", pad_id(job).value_or(0)}};
  arguments.set_if(loader.pad_to > 0, "width", loader.pad_to);
  arguments.set_if(left, "pads_left", true);
  // Learned positions are absolute, and transformers leaves them to the caller.
  arguments.set_if(left && job.shape.rotary_base == 0, "gives_positions",
                   has_own_oracle(job) ? named("takes_positions") : true);
  arguments.set_if(is_ulysses(job.layout), "numbers_columns", true);
  arguments.set_if(job.rows.edge_case == RowEdgeCase::packed, "packed", true);
  arguments.set_if(classifies_rows(job.objective.head), "pads_labels", false);
  arguments.set_if(has_encoder_and_decoder(job.objective.head), "labels_apart", true);
  arguments.set_if(loader.int32_labels, "label_dtype", named("torch.int32"));
  arguments.set_if(loader.draws, "draws", true);
  return arguments;
}

Expression collator_of(const Job& job) {
  if (job.sft.packing == Packing::flattened) return call("transformers.DataCollatorWithFlattening");
  Expression collator = call("Collator", {}, collator_arguments(job));
  if (!takes_images(job.objective.head)) return collator;
  Keywords apart;
  apart.set_if(has_encoder_and_decoder(job.objective.head), "labels_apart", true);
  return call("WithImages", {collator, named("image_inputs")}, apart);
}

}  // namespace

void add_data(const Job& job, Calls& calls) {
  const Materials& materials = job.materials;
  calls.add(Stage::data, "rows", tokenized(job, materials.data));
  if (!materials.evaluation_data.empty())
    calls.add(Stage::data, "evaluation_rows", tokenized(job, materials.evaluation_data));
  if (job.driver == Driver::trl && job.task == Task::train) {
    calls.add(Stage::data, "examples",
              is_aligning(job) ? alignment_examples(job) : examples_of(job, materials.data));
    if (!materials.evaluation_data.empty())
      calls.add(Stage::data, "evaluation_examples",
                examples_of(evaluation_job(job), materials.evaluation_data));
  } else {
    calls.add(Stage::data, "collator", collator_of(job));
  }
  calls.add(Stage::data, "Model", named("transformers." + objective_of(job).auto_class));
}

Expression dataset_of(const Job& job) {
  return job.loader.iterable ? call("Stream", {named("rows")}) : named("rows");
}

}  // namespace tunefork
