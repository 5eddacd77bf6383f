#include "judge/checks/deepspeed_rate.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

namespace tunefork {
namespace {

double schedule_parameter(const Job& job, const std::string& name, double by_default) {
  if (job.sharding.deepspeed_config.empty()) return by_default;
  const nlohmann::json written =
      nlohmann::json::parse(job.sharding.deepspeed_config)
          .value(nlohmann::json::json_pointer("/scheduler/params/" + name), nlohmann::json());
  return written.is_number() ? written.get<double>() : by_default;
}

}  // namespace

double deepspeed_rate(const Job& job, double updates) {
  const OptimizerSettings& optimizer = job.optimizer;
  const bool cosine = optimizer.schedule == Schedule::cosine;
  // They count from -1, and so run one update behind Trainer's. They warm up for two steps at the least.
  if (cosine && updates < 1) return 0;
  const double step = std::max(0.0, updates - 1);
  const double warmup = std::max(2, optimizer.warmup);
  const double span = std::max(1.0, total_steps(job) - warmup);
  const auto from = [&](double least, double share) { return least + (optimizer.rate - least) * share; };

  const double start = cosine ? optimizer.rate * schedule_parameter(job, "warmup_min_ratio", 0)
                              : schedule_parameter(job, "warmup_min_lr", 0);
  if (step < warmup)
    return from(start, job.sharding.log_warmup ? std::log(step + 1) / std::log(warmup) : step / warmup);
  switch (optimizer.schedule) {
    case Schedule::constant:
    // DeepSpeed has none of these.
    case Schedule::cosine_with_min_lr:
    case Schedule::warmup_stable_decay:
    case Schedule::polynomial:
    case Schedule::inverse_sqrt: break;
    case Schedule::linear: return from(start, std::max(0.0, (total_steps(job) - step) / span));
    case Schedule::cosine:
      return from(optimizer.rate * schedule_parameter(job, "cos_min_ratio", 1e-4),
                  (1 + std::cos(std::numbers::pi * std::min(1.0, (step - warmup + 1) / span))) / 2);
  }
  return optimizer.rate;
}

}  // namespace tunefork
