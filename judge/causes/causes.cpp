#include "judge/causes/causes.h"

#include "base/enums.h"

namespace tunefork {

std::string name(Cause cause) { return dashed(cause); }

std::vector<std::string> names(const Causes& causes) {
  std::vector<std::string> ids;
  for (const Cause cause : causes) ids.push_back(name(cause));
  return ids;
}

std::optional<Cause> find_cause(std::string_view id) {
  for (const Cause cause : every<Cause>()) {
    if (name(cause) == id) return cause;
  }
  return std::nullopt;
}

Workaround workaround_for(Cause cause) {
  static const std::map<Cause, Workaround> known{
      {Cause::rank_mean, Workaround::average_tokens},
      {Cause::not_divided, Workaround::no_loss_kwargs},
      {Cause::times_ranks, Workaround::no_loss_kwargs},
      {Cause::divided_twice, Workaround::no_loss_kwargs},
      {Cause::first_label_counted, Workaround::no_loss_kwargs},
      {Cause::first_label_not_counted, Workaround::no_loss_kwargs},
      {Cause::gradient_missing, Workaround::input_gradients},
      {Cause::packed_rows_leak, Workaround::no_cache},
      {Cause::balance_not_divided, Workaround::no_loss_kwargs},
      {Cause::balance_times_ranks, Workaround::no_loss_kwargs},
      {Cause::sharding_mode_ignored, Workaround::strategy_variable},
      {Cause::count_on_another_device, Workaround::no_loss_kwargs},
      {Cause::count_cannot_be_scattered, Workaround::no_loss_kwargs},
      {Cause::dispatch_joins_unequal_batches, Workaround::no_dispatch},
      {Cause::checkpointing_cuts_gradients, Workaround::input_gradients},
  };
  return known.contains(cause) ? known.at(cause) : Workaround::none;
}

std::string setting_of(Workaround workaround) {
  switch (workaround) {
    case Workaround::no_loss_kwargs: return "model.accepts_loss_kwargs = False";
    case Workaround::average_tokens: return "average_tokens_across_devices=True";
    case Workaround::no_dispatch: return "accelerator_config={'dispatch_batches': False}";
    case Workaround::no_cache: return "model.config.use_cache = False";
    case Workaround::input_gradients: return "model.enable_input_require_grads()";
    case Workaround::strategy_variable: return "the mode also in the environment, as FSDP_SHARDING_STRATEGY";
    case Workaround::none: break;
  }
  return "";
}

}  // namespace tunefork
