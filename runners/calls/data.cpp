// A job's rows and their collator.
#include "fixtures/config.h"
#include "reference/objective.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

OrderedJson tokenized(const Job& job, const std::vector<Row>& rows) {
  OrderedJson all = OrderedJson::array();
  for (const Row& row : rows) {
    all.push_back({{"input_ids", row.tokens}, {"labels", objective_of(job).labels(row)}});
    if (!row.positions.empty()) all.back()["position_ids"] = row.positions;
  }
  return all;
}

// The user says what has no label, and the assistant the rest.
OrderedJson turns_of(const Job& job, const Row& row) {
  OrderedJson turns;
  for (std::size_t i = 0; i < row.tokens.size(); ++i) {
    const bool asks = job.sft.format == DatasetFormat::text || row.labels.at(i) == ignored_label;
    const std::string role = asks ? "user" : "assistant";
    const std::string word = word_for(job, row.tokens[i]);
    if (turns.empty() || turns.back()["role"] != role) {
      turns.push_back({{"role", role}, {"content", word}});
    } else {
      turns.back()["content"].get_ref<std::string&>() += " " + word;
    }
  }
  return turns;
}

OrderedJson as_text(const Job& job, const Row& row) {
  const OrderedJson turns = turns_of(job, row);
  const auto said = [&](int turn) { return turns.at(turn).at("content").get<std::string>(); };
  switch (job.sft.format) {
    case DatasetFormat::text: return {{"text", said(0)}};
    case DatasetFormat::conversation: return {{"messages", turns}};
    case DatasetFormat::prompt_and_completion: break;
  }
  return {{"prompt", said(0)}, {"completion", " " + said(1)}};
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
  arguments.set_if(job.rows.edge_case == RowEdgeCase::packed, "packed", true);
  arguments.set_if(job.objective.head != Head::causal, "pads_labels", false);
  arguments.set_if(loader.int32_labels, "label_dtype", named("torch.int32"));
  arguments.set_if(loader.draws, "draws", true);
  return arguments;
}

}  // namespace

void add_data(const Job& job, Calls& calls) {
  const Materials& materials = job.materials;
  calls.add(Stage::data, "rows", tokenized(job, materials.data));
  if (!materials.evaluation_data.empty())
    calls.add(Stage::data, "evaluation_rows", tokenized(job, materials.evaluation_data));
  if (job.driver == Driver::trl && job.task == Task::train) {
    OrderedJson examples;
    for (const Row& row : materials.data) examples.push_back(as_text(job, row));
    calls.add(Stage::data, "examples", examples);
  } else {
    calls.add(Stage::data, "collator", call("Collator", {}, collator_arguments(job)));
  }
  calls.add(Stage::data, "Model", named("transformers." + objective_of(job).auto_class));
}

Expression dataset_of(const Job& job) {
  return job.loader.iterable ? call("Stream", {named("rows")}) : named("rows");
}

}  // namespace tunefork
