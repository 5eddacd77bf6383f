#include "rehearse/scaled_down/model.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/enums.h"
#include "fixtures/config.h"
#include "fixtures/shapes.h"
#include "reference/model.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;

template <class Value>
Value value_of(const json& config, const char* key, const Value& fallback) {
  return config.contains(key) && !config[key].is_null() ? config[key].get<Value>() : fallback;
}

// The catalogue's tiny shape of the same architecture.
std::optional<Shape> nearest_shape(const std::string& type, const json& config) {
  const Model* nearest = nullptr;
  for (const Architecture architecture : every<Architecture>()) {
    const Model& model = model_of(architecture);
    if (model.type != type || model.shapes.empty()) continue;
    if (model.claims_config != nullptr ? model.claims_config(config) : nearest == nullptr) nearest = &model;
  }
  if (nearest == nullptr) return std::nullopt;
  Shape shape = shape_named(nearest->shapes.front().real.id);
  shape.id = type;
  return shape;
}

// Whether keys are shared by no heads, by groups of them or by all.
void keep_heads(const json& config, Shape& shape) {
  const int heads = value_of(config, "num_attention_heads", 2);
  const int keys = value_of(config, "num_key_value_heads", heads);
  const bool fills_hidden = shape.hidden == shape.heads * shape.head_size;
  shape.heads = keys > 1 && keys < heads ? 6 : 5;
  shape.kv_heads = keys >= heads ? 5 : keys == 1 ? 1 : 2;
  if (!fills_hidden) return;
  shape.head_size = 6;
  shape.hidden = shape.heads * shape.head_size;
}

void lacks(const std::string& trait, Settings& settings) {
  settings.remark("the model's " + trait, Standing::blocking, "the reference lacks it");
}

json config_of(const Shape& shape) { return json::parse(model_config({.shape = shape})); }

json rotary_of(const json& config) {
  return value_of(config, "rope_parameters", value_of(config, "rope_scaling", json::object()));
}

std::string scaling_of(const json& rotary) {
  return value_of(rotary, "rope_type", value_of<std::string>(rotary, "type", "default"));
}

// The numbers of a scaling may differ from the scaled-down job's, and its formula may not.
void remark_on_scaling(const json& rotary, const json& own, Settings& settings) {
  const std::string scaling = scaling_of(rotary);
  if (scaling == "default") return;
  if (scaling != scaling_of(own)) return lacks(scaling + " rotary scaling", settings);
  if (scaling != "yarn") return;
  if (value_of(rotary, "truncate", true)) lacks("yarn rotary scaling with truncate=true", settings);
  for (const std::string key : {"attention_factor", "mscale", "mscale_all_dim"}) {
    if (!value_of(rotary, key.c_str(), json()).is_null()) lacks("yarn rotary scaling with " + key, settings);
  }
}

void keep_positions(const json& config, Shape& shape, Settings& settings) {
  // Gemma 3 has these for each kind of layer, and scales only where attention is full.
  const json all = rotary_of(config);
  const json rotary = value_of(all, "full_attention", all);
  shape.rotary_base = value_of(rotary, "rope_theta", value_of(config, "rope_theta", 1e4));
  if (scaling_of(rotary) == "llama3") {
    shape.rotary_scaling = {value_of(rotary, "factor", 8.0), value_of(rotary, "low_freq_factor", 1.0),
                            value_of(rotary, "high_freq_factor", 4.0), shape.positions - 1};
  }
  const json small = config_of(shape);
  remark_on_scaling(rotary, rotary_of(small), settings);
  remark_on_scaling(value_of(all, "sliding_attention", json::object()), json::object(), settings);
  const double own_part = small.value("partial_rotary_factor", 1.0);
  const double part =
      value_of(rotary, "partial_rotary_factor", value_of(config, "partial_rotary_factor", own_part));
  if (part != own_part) lacks(fmt::format("partial_rotary_factor={}", part), settings);
  // Mistral's default has a window, so the scaled-down job's is merely too wide to bite.
  if (shape.window > 0 && config.contains("sliding_window") && config["sliding_window"].is_null())
    shape.window = shape.positions;
}

// Those that show in a key's presence or absence, or in a list.
void remark_on_layers(const json& config, const Shape& shape, Settings& settings) {
  const json small = config_of(shape);
  for (const char* cap : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (!value_of(config, cap, json()).is_null() && !small.contains(cap))
      lacks(fmt::format("{}={}", cap, config[cap].dump()), settings);
  }
  if (small.contains("layer_types")) {
    auto kinds = value_of(config, "layer_types", std::set<std::string>());
    for (const json& kind : small["layer_types"]) kinds.erase(kind.get<std::string>());
    for (const std::string& kind : kinds) lacks("layers of " + kind, settings);
  }
  if (small.contains("norm_topk_prob") && !value_of(config, "norm_topk_prob", false))
    lacks("norm_topk_prob=false", settings);
  const std::string format =
      value_of(config, "quantization_config", json::object()).value("quant_method", "");
  if (format == "mxfp4") {
    lacks("MXFP4 quantisation", settings);
  } else if (!format.empty()) {
    settings.remark(fmt::format("the model's {} quantisation", format), Standing::not_tested,
                    "the tiny model is not stored in that format");
  }
  if (shape.architecture == Architecture::gpt_bigcode && !value_of(config, "multi_query", true))
    lacks("multi_query=false", settings);
}

void remark_on_other_traits(const json& config, const Shape& shape, Settings& settings) {
  const json small = config_of(shape);
  const json plain{{"attention_bias", false},
                   {"mlp_bias", false},
                   {"use_sliding_window", false},
                   {"num_ln_in_parallel_attn", nullptr},
                   {"scale_attn_by_inverse_layer_idx", false},
                   {"position_embedding_type", "absolute"},
                   {"output_router_logits", false},
                   {"use_bidirectional_attention", false}};
  for (const char* key : {"hidden_act", "hidden_activation", "activation_function", "attention_bias",
                          "mlp_bias", "bias", "alibi", "parallel_attn", "use_sliding_window",
                          "num_ln_in_parallel_attn", "scale_attn_by_inverse_layer_idx",
                          "position_embedding_type", "output_router_logits", "use_bidirectional_attention",
                          "decoder_sparse_step", "mlp_only_layers", "swiglu_limit", "swiglu_alpha"}) {
    const json own = small.value(key, plain.value(key, json()));
    if (config.contains(key) && !config[key].is_null() && !own.is_null() && config[key] != own)
      lacks(fmt::format("{}={}", key, config[key].dump()), settings);
  }
}

double highest_dropout(const json& config) {
  double highest = 0;
  for (const auto& [key, value] : config.items()) {
    const bool is_rate =
        (key.find("dropout") != std::string::npos || key.ends_with("pdrop")) && value.is_number();
    if (is_rate && value < 1) highest = std::max(highest, value.get<double>());
  }
  return highest;
}

UserModel user_model(const json& config, Settings& settings) {
  UserModel model{.type = config.at("model_type"),
                  .table = value_of(value_of(config, "text_config", config), "vocab_size", std::int64_t{0}),
                  .problem_type = value_of<std::string>(config, "problem_type", ""),
                  .dtype = value_of(config, "dtype", value_of<std::string>(config, "torch_dtype", "float32")),
                  .dropout = highest_dropout(config),
                  .has_own_code = config.contains("auto_map")};
  if (value_of(config, "pad_token_id", json()).is_number()) model.pad_id = config["pad_token_id"];
  for (const json& name : value_of(config, "id2label", json::object()))
    model.class_names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  model.classifies =
      value_of(config, "architectures", json()).dump().find("ForSequenceClassification") != std::string::npos;
  if (model.class_names.size() == 1 && !model.classifies)
    model.class_names.clear();  // a language model's leftover
  model.classes = value_of(
      config, "num_labels",
      model.class_names.empty() && model.classifies ? 2 : static_cast<int>(model.class_names.size()));

  model.tiny_shape = nearest_shape(model.type, config);
  if (!model.tiny_shape) return model;
  Shape& shape = *model.tiny_shape;
  const Model& known = model_of(shape);
  if (known.has_key_groups) keep_heads(config, shape);
  if (shape.rotary_base > 0) keep_positions(config, shape, settings);
  remark_on_layers(config, shape, settings);
  if (!known.is_encoder) shape.tied = value_of(config, "tie_word_embeddings", known.tied_by_default);
  remark_on_other_traits(config, shape, settings);
  return model;
}

}  // namespace

UserModel read_model(const fs::path& config, Settings& settings) try {
  const json parsed = json::parse(read_input(config), [](int depth, json::parse_event_t, const json&) {
    if (depth > deepest_nesting)
      throw BadInput(fmt::format("the model's config nests more than {} deep", deepest_nesting));
    return true;
  });
  if (!parsed.contains("model_type"))
    throw BadInput(fmt::format("{} has no model_type, so it is no model's config", config.string()));
  return user_model(parsed, settings);
} catch (const json::exception& error) {
  throw BadInput(fmt::format("{} cannot be read: {}", config.string(), error.what()));
}

std::optional<UserModel> catalogued_model(const std::string& name) try {
  const std::string id = fs::path(name).filename();
  const Shape real = shape_named(id + "@full");
  UserModel model{.type = real.type, .tiny_shape = shape_named(id), .table = real.vocabulary};
  model.tiny_shape->id = model.type;
  return model;
} catch (const BadInput&) {
  return std::nullopt;
}

std::string layer_class(const UserModel& model) {
  if (model.tiny_shape) return model_of(*model.tiny_shape).layer_class;
  return model.type.empty()
             ? ""
             : static_cast<char>(std::toupper(model.type[0])) + model.type.substr(1) + "DecoderLayer";
}

}  // namespace tunefork
