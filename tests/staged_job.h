// A tiny Job with its files on disk, and the Trace that a faultless stack would give for it.
#pragma once

#include <functional>

#include "base/places.h"
#include "fixtures/materials.h"
#include "fixtures/shapes.h"
#include "reference/descent.h"
#include "reference/oracle.h"
#include "reference/parameters.h"

namespace tunefork {

class StagedJob {
 public:
  explicit StagedJob(Job recipe, const std::string& model = "llama-2-7b")
      : job(staged(std::move(recipe), model)), oracle(job) {
    for (const Parameter& parameter : job_parameters(job)) {
      (parameter.trainable ? weights : frozen_)[parameter.name] = oracle.stored(parameter.name);
    }
  }

  // For whole steps of one epoch, on `single` or `ddpN`. `spoil` may change each step's gradients.
  Trace trace(const std::function<void(Tensors&)>& spoil = [](Tensors&) {}) const {
    RankTrace rank{.ending = Ending::finished, .initial = narrowed(weights, frozen_)};
    rank.engagement = {.wrapper = ranks(job.layout) > 1 ? "ddp" : "none", .processes = ranks(job.layout)};
    for (const auto& [name, values] : weights) rank.trainable.insert(name);
    Trace trace{std::vector(ranks(job.layout), rank)};
    Tensors now = weights;
    Descent descent(job, decayed_tensors(job));
    for (auto row = job.materials.data.begin(); row != job.materials.data.end();) {
      const Score score = oracle.score(now, {row, row + std::int64_t{job.accumulation} * global_batch(job)});
      Tensors gradients;
      add_scaled(gradients, score.gradients, 1 / score.labels);
      spoil(gradients);
      add_scaled(now, descent.update(now, gradients, job.optimizer.rate), 1);
      now = widened(narrowed(now));
      for (RankTrace& own : trace.ranks) {
        Step& step =
            own.steps.emplace_back(Step{{}, 1, job.optimizer.rate, narrowed(gradients), narrowed(now)});
        step.batches.resize(job.accumulation);
        step.effects.projections.resize(job.accumulation, {.dtype = "float32"});
        for (int i = 0; i < job.accumulation * job.batch; ++i)
          step.batches[i / job.batch].rows.push_back((row++)->tokens);
        own.final = narrowed(now, frozen_);
      }
    }
    return trace;
  }

 private:
  Job staged(Job recipe, const std::string& model) const {
    recipe.shape = shape_named(model);
    return with_materials(recipe, folder_.path());
  }

  static Arrays narrowed(Tensors tensors, Tensors more = {}) {
    tensors.merge(more);
    Arrays arrays;
    for (const auto& [name, values] : tensors)
      arrays[name] = {
          {std::ssize(values)}, std::vector<float>(std::begin(values), std::end(values)), "float32"};
    return arrays;
  }

  ScratchFolder folder_;
  Tensors frozen_;

 public:
  Job job;
  Oracle oracle;
  Tensors weights;  // the trainable ones
};

}  // namespace tunefork
