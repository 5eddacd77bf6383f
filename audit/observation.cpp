#include "audit/observation.h"

#include "base/enums.h"
#include "base/errors.h"
#include "base/text.h"

namespace tunefork::audit {
namespace {

using nlohmann::json;

template <class Value>
void take(const json& object, const char* key, Value& value) {
  if (object.contains(key) && !object[key].is_null()) value = object[key].get<Value>();
}

// A collator may give any shape under these names.
Rows rows_in(const json& event, const char* key) {
  const json rows = event.value(key, json());
  const auto is_row = [](const json& row) {
    return row.is_array() && std::ranges::all_of(row, &json::is_primitive);
  };
  Rows read;
  if (!rows.is_array() || !std::ranges::all_of(rows, is_row)) return read;
  for (const json& row : rows) {
    Tokens& tokens = read.emplace_back();
    for (const json& entry : row)
      tokens.push_back(entry.is_boolean() ? entry.get<bool>() : entry.get<std::int64_t>());
  }
  return read;
}

Inputs inputs_in(const json& event) {
  Inputs inputs{.tokens = rows_in(event, "input_ids")};
  const auto alike = [&](const char* key) {
    const Rows rows = rows_in(event, key);
    return std::ranges::equal(rows, inputs.tokens, {}, &Tokens::size, &Tokens::size) ? rows : Rows{};
  };
  inputs.mask = alike("attention_mask");
  inputs.positions = alike("position_ids");
  inputs.types = alike("token_type_ids");
  return inputs;
}

Batch batch_in(const json& event) {
  Batch batch{event.at("epoch"), event.at("indices"), inputs_in(event)};
  for (const json& row : event.value("labels", json::array())) {
    std::vector<double>& labels = batch.labels.emplace_back();
    for (const json& label : row) labels.push_back(label.is_number() ? label.get<double>() : std::nan(""));
  }
  if (batch.labels.size() != batch.inputs.tokens.size()) batch.labels.clear();
  return batch;
}

ParameterGroup group_in(const json& entry) {
  ParameterGroup group{.tensors = entry.at("tensors"),
                       .in_8_bits = entry.at("in_8_bits"),
                       .algorithm = entry.at("algorithm"),
                       .rate = entry.at("rate")};
  if (!entry.at("scheduled_rate").is_null()) group.scheduled_rate = entry["scheduled_rate"];
  take(entry, "weight_decay", group.settings.weight_decay);
  take(entry, "momentum", group.momentum);
  if (group.algorithm.starts_with("adam")) {
    group.settings.beta1 = entry.at("betas").at(0);
    group.settings.beta2 = entry.at("betas").at(1);
    group.settings.epsilon = entry.at("eps");
  }
  const auto is_on = [&](const char* key) { return entry.value(key, 0.0) != 0; };
  group.nesterov = is_on("nesterov");
  group.is_usual = !is_on("amsgrad") && !is_on("maximize") && !is_on("dampening");
  return group;
}

Update update_in(const json& event) {
  Update update{event.at("optimizer"), event.at("number"), event.at("has_own_step")};
  for (const json& entry : event.at("groups")) update.groups.push_back(group_in(entry));
  if (const json& schedule = event.at("schedule"); !schedule.is_null())
    update.schedule = {schedule.at("position"), schedule.at("length"), schedule.at("is_deepspeeds"),
                       schedule.at("counts_steps")};
  return update;
}

GivenExample example_in(const json& entry) {
  GivenExample example{.target = entry.at("target")};
  for (const json& given : entry.at("rows")) {
    Row& row = example.rows.emplace_back(Row{given.at("tokens")});
    for (std::size_t i = 0; i < row.tokens.size(); ++i)
      row.labels.push_back(i > 0 && given.at("trained").at(i) != 0 ? row.tokens[i] : ignored_label);
  }
  return example;
}

Generated generated_in(const json& event, std::size_t after_batches) {
  Generated generated{.after_batches = after_batches};
  for (std::size_t i = 0; i < event.at("functions").size(); ++i) {
    for (const json& reward : event.at("given").at(i))
      generated.returned[event["functions"][i]].insert(reward.is_number() ? std::optional<double>(reward)
                                                                          : std::nullopt);
  }
  for (std::size_t i = 0; i < event.at("prompts").size(); ++i) {
    Row& row =
        generated.rows.emplace_back(completed_prompt(event["prompts"][i], event.at("completions").at(i)));
    for (const json& rewards : event.at("rewards"))
      row.target.push_back(i < rewards.size() && rewards[i].is_number() ? rewards[i].get<double>()
                                                                        : std::nan(""));
  }
  return generated;
}

std::string method_of(const json& adapters, bool quantised) {
  if (adapters.empty()) return "full";
  const json& first = adapters.front();
  std::string method = lowered(first.at("peft_type"));
  if (method == "lora") return quantised ? "qlora" : first.value("use_dora", false) ? "dora" : "lora";
  if (method == "prompt_tuning" || method == "prefix_tuning") return method.substr(0, method.find('_'));
  std::ranges::replace(method, '_', '-');
  return method;
}

void take_model(const json& event, Facts& facts) {
  const json& model = facts.model = event.at("model");
  facts.head = magic_enum::enum_cast<HeadKind>(model.at("head").get<std::string>()).value_or(HeadKind::other);
  facts.model_type = model.at("type");
  facts.method = method_of(model.at("adapters"), event.contains("quantised"));
  facts.attention = model.at("attention");
  facts.checkpointing = model.at("checkpointing");
  facts.trainable = model.at("trainable");
  facts.tables = model.at("tables");
  const json& tokens = event.at("tokens");
  facts.tokens = {tokens.at("start"), tokens.at("end"), tokens.at("pad"), tokens.at("special")};
  const json text = event.value("text", json::object());
  for (const auto& [token, piece] : text.items()) facts.text[std::stoll(token)] = piece;
}

Facts facts_in(const json& event) {
  Facts facts{.rank = event.at("ranks").at(0), .world = event.at("ranks").at(1)};
  const json sizes = event.value("division", json::object());
  facts.division = {sizes.value("context", 1), sizes.value("tensors", 1), sizes.value("experts", 1),
                    sizes.value("shards", 1), sizes.value("replicas", 1)};
  take(sizes, "sharers", facts.sharers);
  take(event, "devices", facts.devices);
  take(event, "model_name", facts.model_name);
  take(event, "model_type", facts.model_type);
  facts.method = method_of(event.value("adapters", json()), event.contains("quantised"));
  take(event, "attention_replaced", facts.attention_replaced);
  take(event, "real_sizes", facts.real_sizes);
  take(event, "device_map", facts.device_map);
  for (const json& copy : event.value("copies", json::array()))
    facts.copies.push_back({copy.at("source"), copy.at("target"), copy.at("sent") == copy.at("arrived")});
  if (const json labels = event.value("labels", json()); !labels.is_null() && !labels.at("sent").empty()) {
    std::ranges::set_difference(labels.at("arrived").get<Tokens>(), labels["sent"].get<Tokens>(),
                                std::back_inserter(facts.foreign_labels));
    std::erase(facts.foreign_labels, ignored_label);
  }
  take(event, "has_all_layers", facts.has_all_layers);
  take(event, "asks_for", facts.asks_for);
  take(event, "sharding", facts.sharding);
  take(event, "frozen_head", facts.frozen_head);
  take(event, "gpus", facts.gpus);
  take(event, "clips_in_step", facts.clips_in_step);
  take(event, "softmax_before_loss", facts.softmax_before_loss);
  take(event, "changes", facts.changes);
  if (const json checkpoint = event.value("checkpoint", json()); !checkpoint.is_null()) {
    take(checkpoint, "class", facts.checkpoint_class);
    take(checkpoint, "vocabulary", facts.checkpoint_vocabulary);
  }
  if (const json beyond = event.value("beyond_table", json()); !beyond.is_null())
    facts.beyond_table.emplace(beyond.at("id"), beyond.at("rows"));
  if (const json own = event.value("trainer", json()); !own.is_null())
    facts.trainer = {own.at("class"), own.at("batch")};
  if (const json own = event.value("alignment", json()); !own.is_null()) {
    facts.alignment = {magic_enum::enum_cast<Alignment>(own.at("objective").get<std::string>()).value(),
                       own.at("settings"),
                       own.at("changed"),
                       own.at("held"),
                       own.at("overrides"),
                       own.at("has_other_reference"),
                       own.at("reference_adapter"),
                       own.at("takes_turns")};
  }
  for (const auto& [role, place] : event.at("places").items())
    facts.places[role] = {place.at("file").get<std::string>(), place.at("line"), place.at("function")};
  if (event.contains("model")) take_model(event, facts);
  return facts;
}

class Reader {
 public:
  void apply(const json& event, StoredTensors tensors) {
    const std::string kind = event.at("event");
    if (kind == "facts") {
      seen.facts = facts_in(event);
    } else if (kind == "progress") {
      ++seen.passes;
    } else if (kind == "batch") {
      seen.batches.push_back(batch_in(event));
    } else if (kind == "epoch") {
      seen.epochs[event.at("number")] = {event.at("loader"),    event.at("rows"),         event.at("batches"),
                                         event.at("first_row"), event.at("is_stream"),    event.at("workers"),
                                         event.at("shuffles"),  event.at("first_indices")};
    } else if (kind == "saved") {
      seen.saves.push_back(
          {event.at("path"), event.at("copy").get<std::string>(), event.at("is_last"), with(tensors)});
    } else if (kind == "checkpoint") {
      seen.checkpoints.push_back(with(tensors));
    } else if (kind == "ending") {
      seen.end = magic_enum::enum_cast<End>(event.at("how").get<std::string>()).value_or(End::died);
      seen.end_time = event.at("time");
      take(event, "exception", seen.exception);
      take(event, "traceback", seen.traceback);
    } else {
      apply_to_step(kind, event, std::move(tensors));
    }
  }

  Observation seen;

 private:
  // The other weights are as they last were.
  StoredTensors with(StoredTensors changed) const {
    changed.insert(weights_.begin(), weights_.end());
    return changed;
  }

  void apply_to_step(const std::string& kind, const json& event, StoredTensors tensors) {
    if (kind == "pass") {
      step_.passes.push_back({inputs_in(event), rows_in(event, "starts"), tensors.at("output"),
                              tensors.at("gradient"), event.at("device"), event.at("backward_call"),
                              event.at("epoch"), event.at("training"), event.at("cached"),
                              event.contains("has_own_mask")});
    } else if (kind == "unused") {
      step_.unused.push_back(rows_in(event, "input_ids"));
    } else if (kind == "examples") {
      std::ranges::transform(event.at("examples"), std::back_inserter(step_.examples.emplace_back()),
                             example_in);
    } else if (kind == "generation") {
      step_.generated.push_back(generated_in(event, step_.examples.size()));
    } else if (kind == "data") {
      step_.data = event.at("completions");
    } else if (kind == "unclipped") {
      step_.unclipped = std::move(tensors);
    } else if (kind == "weights") {
      weights_ = with(std::move(tensors));
      if (event.at("moment") == "after") step_.updates.at(step_.updates.size() - 1).after = weights_;
    } else if (kind == "update") {
      Update& update = step_.updates.emplace_back(update_in(event));
      update.gradients = std::move(tensors);
      update.before = weights_;
    } else if (kind == "step") {
      step_.number = event.at("number");
      step_.uncleared = event.at("uncleared");
      step_.ends_epoch = event.at("ends_epoch");
      for (const json& entry : event.at("clips")) {
        Clip& clip = step_.clips.emplace_back(
            Clip{entry.at("kind"), entry.at("limit"), entry.at("passes"), entry.at("after_update")});
        if (!entry.value("tensors", json()).is_null())
          clip.tensors = entry["tensors"].get<std::set<std::string>>();
      }
      seen.steps.push_back(std::exchange(step_, {}));
    } else {
      throw std::out_of_range("unknown event '" + kind + "'");
    }
  }

  Step step_;
  StoredTensors weights_;
};

}  // namespace

Observation read_observation(const fs::path& file) try {
  Reader reader;
  read_events(file,
              [&](const json& event, StoredTensors tensors) { reader.apply(event, std::move(tensors)); });
  return std::move(reader.seen);
} catch (const std::exception& error) {
  throw CannotJudge(std::string("what the program recorded cannot be read: ") + error.what());
}

}  // namespace tunefork::audit
