#include "records/trace.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

namespace tunefork {
namespace {

using nlohmann::json;

// JSON has no NaN, so drivers send it as null.
double number(const json& value) { return value.is_null() ? std::nan("") : value.get<double>(); }

// Takes events and their tensors off the front of a spool. Either is nothing if it is cut off.
class Events {
 public:
  explicit Events(std::shared_ptr<const Spool> spool) : spool_(std::move(spool)) {}

  std::optional<json> take_event() {
    constexpr std::size_t piece = 4096;
    for (std::string line; line.size() < left();) {
      const std::size_t known = line.size();
      line.resize(std::min(known + piece, left()));
      spool_->read(offset_ + known, line.size() - known, &line[known]);
      const std::size_t end = line.find('\n', known);
      if (end == std::string::npos) continue;
      offset_ += end + 1;
      return json::parse(std::string_view(line).substr(0, end));
    }
    return std::nullopt;
  }

  std::optional<Arrays> take_arrays(const json& event) {
    Arrays arrays;
    for (const json& entry : event.at("tensors")) {
      Array array{.shape = entry.at("shape"), .dtype = entry.at("dtype")};
      std::size_t count = 1;
      for (const std::int64_t extent : array.shape) count *= extent;
      if (count > left() / sizeof(float)) return std::nullopt;
      array.values = {spool_, offset_, count};
      offset_ += count * sizeof(float);
      arrays[entry.at("name")] = std::move(array);
    }
    return arrays;
  }

 private:
  std::size_t left() const { return spool_->size() - offset_; }

  std::shared_ptr<const Spool> spool_;
  std::size_t offset_ = 0;
};

void add_calls(const json& event, std::optional<CallCounts>& counts) {
  if (!counts) counts.emplace();
  for (const auto& [function, calls] : event.at("calls").get<CallCounts>()) (*counts)[function] += calls;
}

void apply_effect(const std::string& kind, const json& event, Effects& effects) {
  if (kind == "projection") {
    effects.projections.push_back({event.at("dtype"), event.at("device"), event.at("builds_graph"),
                                   event.at("module"), event.at("block")});
  } else if (kind == "gathered") {
    effects.kept_gathered = event.at("kept").get<bool>();
  } else if (kind == "mantissa") {
    effects.full_mantissa = event.at("full").get<bool>();
  } else if (kind == "forward_calls") {
    add_calls(event, effects.forward_calls);
  } else if (kind == "optimizer_calls") {
    add_calls(event, effects.optimizer_calls);
  } else if (kind == "sdpa_forward") {
    add_calls(event, effects.sdpa_forward);
  } else if (kind == "sdpa_backward") {
    add_calls(event, effects.sdpa_backward);
  } else if (kind == "hub_calls") {
    add_calls(event, effects.hub_calls);
  } else if (kind == "launches") {
    effects.launches = Launches{event.at("forward"),     event.at("backward"),  event.at("nodes"),
                                event.at("interpreted"), event.at("generated"), event.at("on_by_default")};
  } else if (kind == "random_states") {
    effects.random_states.push_back({event.at("before"), event.at("after")});
  } else if (kind == "optimizer_state") {
    effects.state_in_8_bits = event.at("in_8_bits");
    effects.paged = event.at("paged");
  } else if (kind == "peak_gradient") {
    effects.peak_gradient = number(event.at("value"));
  } else {
    throw std::runtime_error("unknown event '" + kind + "'");
  }
}

class Reader {
 public:
  void apply(const json& event, Arrays arrays) {
    const std::string kind = event.at("event");
    if (kind == "phase") {
      trace_.phase = event.at("name");
    } else if (kind == "calls") {
      trace_.calls = event.at("text");
    } else if (kind == "strategy") {
      Engagement& engagement = trace_.engagement;
      engagement.wrapper = event.at("wrapper");
      engagement.processes = event.at("processes");
      engagement.held = event.at("held");
      engagement.units = event.at("units");
      engagement.devices = event.at("devices");
      for (const auto& [name, part] : event.value("parts", json::object_t{}))
        engagement.parts[name] = {part.at("share"), part.at("axes")};
      engagement.planned = event.value("planned", std::set<std::string>{});
    } else if (kind == "loader") {
      trace_.loader = event.at("parts");
    } else if (kind == "checkpoint") {
      trace_.checkpoint_bytes = event.at("bytes");
    } else if (kind == "initial") {
      trace_.initial = std::move(arrays);
      trace_.trainable = event.at("trainable");
    } else if (kind == "batch") {
      step_.batches.push_back({event.at("rows"), event.at("width"), event.at("replica"), std::nullopt,
                               event.at("label_dtype"), number(event.at("largest_label"))});
      step_.batches.back().own_width = event.value("own_width", step_.batches.back().width);
      for (const json& offset : event.value("offsets", json::array()))
        step_.batches.back().offsets.push_back({offset.at(0), offset.at(1)});
    } else if (kind == "dropout") {
      if (!step_.batches.empty()) step_.batches.back().dropout_masks = std::move(arrays);
    } else if (kind == "recomputed_dropout") {
      step_.effects.recomputed_masks.push_back(std::move(arrays));
    } else if (kind == "ungraded") {
      for (const json& row : event.at("rows")) step_.ungraded_rows.push_back(row);
    } else if (kind == "generated") {
      step_.generated.push_back(
          {event.at("prompts"), event.at("continuations"), static_cast<int>(step_.batches.size())});
    } else if (kind == "logits") {
      if (!step_.batches.empty()) step_.batches.back().logits = std::move(arrays.at("logits"));
    } else if (kind == "module") {
      if (!step_.batches.empty())
        step_.batches.back().modules.push_back({event.at("name"), event.at("backward"), arrays.at("values")});
    } else if (kind == "gradients") {
      step_.without_gradients = arrays.empty();
      step_.gradients = std::move(arrays);
    } else if (kind == "update") {
      ++step_.updates;
      step_.rate = number(event.at("rate"));
      step_.effects.optimized = event.at("optimized");
      step_.effects.optimized_on_host = event.at("on_host");
    } else if (kind == "overflow") {
      step_.overflowed = true;
    } else if (kind == "step") {
      step_.weights = std::move(arrays);
      trace_.steps.push_back(std::exchange(step_, {}));
    } else if (kind == "log") {
      if (trace_.steps.empty()) return;
      if (event.contains("loss")) trace_.steps.back().logged_loss = number(event.at("loss"));
      if (event.contains("grad_norm")) trace_.steps.back().logged_norm = number(event.at("grad_norm"));
    } else if (kind == "evaluated") {
      trace_.evaluation_loss = number(event.at("loss"));
      trace_.evaluated_after = static_cast<int>(trace_.steps.size());
    } else if (kind == "final") {
      trace_.final = std::move(arrays);
    } else if (kind == "outputs") {
      trace_.outputs.merge(arrays);
      if (event.contains("loss")) trace_.evaluation_loss = number(event.at("loss"));
    } else if (kind == "delivery") {
      trace_.deliveries.push_back({event.at("source"), event.at("target"), event.at("dtype"),
                                   event.at("elements"), number(event.at("sum")),
                                   number(event.at("weighted_sum"))});
    } else if (kind == "unloaded") {
      trace_.unloaded_kernels.push_back({event.at("kernel"), event.at("exception"), event.at("traceback")});
    } else if (kind == "downloaded") {
      trace_.folder = event.at("folder");
    } else if (kind == "described") {
      trace_.description = event.at("text");
    } else if (kind == "raised") {
      trace_.ending = event.at("ours") ? Ending::broken : Ending::raised;
      trace_.exception = event.at("exception");
      trace_.traceback = event.at("traceback");
    } else if (kind == "finished") {
      trace_.ending = Ending::finished;
    } else {
      apply_effect(kind, event, step_.effects);
    }
  }

  RankTrace finish() && {
    trace_.unstepped = std::move(step_);
    return std::move(trace_);
  }

 private:
  RankTrace trace_;
  Step step_;
};

}  // namespace

RankTrace parse_rank_trace(const std::shared_ptr<const Spool>& spool) {
  Reader reader;
  Events events(spool);
  try {
    while (const std::optional<json> event = events.take_event()) {
      std::optional<Arrays> arrays = events.take_arrays(*event);
      if (!arrays) break;
      reader.apply(*event, std::move(*arrays));
    }
  } catch (const std::exception& error) {
    return {.ending = Ending::broken, .exception = std::string("the trace is unreadable: ") + error.what()};
  }
  return std::move(reader).finish();
}

RankTrace parse_rank_trace(std::string_view bytes) {
  const auto spool = std::make_shared<Spool>();
  spool->append(bytes);
  return parse_rank_trace(spool);
}

}  // namespace tunefork
