#include "suites/table.h"

#include <fmt/format.h>

#include <cmath>

#include "fixtures/shapes.h"
#include "reference/optimizer.h"

namespace tunefork::suites {
namespace {

// The stack refuses sizes that its ranks do not divide, and a tiny model's are primes.
Job divisible(Job job) {
  // A row is cut into four equal pieces. Any wider, and the last rank would get only padding.
  if (job.layout.division.context > 1)
    job.loader.pad_to = job.sft.format == DatasetFormat::prompt_and_completion ? 16 : 24;
  if (has_own_oracle(job)) return job;
  Shape& shape = job.shape;
  shape = with_head_size(shape, 8);
  shape.kv_heads = 2;
  shape.vocabulary = 104;
  if (shape.experts > 0) shape.experts = 4;
  return job;
}

Case case_of(const Scenario& scenario, const Shape& shape, Method method, const Layout& layout) {
  Job job = scenario.job;
  job.adapter.method = method;
  job.layout = layout;
  const bool has_model = !shape.id.empty();
  if (!has_model) {
    job.rows = {};
  } else {
    job.shape = shape;
    if (job.model.layers > 0) job.shape.layers = job.model.layers;
    if (!has_own_oracle(job)) job.shape.tied = job.model.tied.value_or(shape.tied);
    if (layout.division != Division{}) job = divisible(job);
    if (job.shape.size == Size::tiny) job = wide_enough_to_quantise(job);
    // FlashAttention's kernels take heads of whole 16 bytes.
    const int multiple = job.numerics.precision == Precision::fp32 ? 8 : 64;
    if (job.model.attention == Attention::flash && job.shape.head_size % multiple != 0)
      job.shape = with_head_size(job.shape, multiple);
    // Enough for every device to get some, and to be come back to.
    if (job.model.layers == 0 && job.model.mapping != Mapping::none && job.shape.size == Size::tiny)
      job.shape.layers = 2 * layout.devices + 2;
  }
  return {fmt::format("{}{}/{}/{}/{}", scenario.name, job.driver == Driver::accelerate ? "@accelerate" : "",
                      has_model ? shape.id : "-", has_model ? name(method) : "-", name(layout)),
          scenario.requirement, job};
}

}  // namespace

Cases cases(const Scenarios& scenarios, const Models& models, const Methods& methods,
            const Layouts& layouts) {
  Cases table;
  for (const Scenario& scenario : scenarios) {
    for (const std::string& model : models) {
      const Shape shape = model == "-" ? Shape{} : shape_named(model);
      for (const Method method : methods) {
        for (const Layout& layout : layouts) table.push_back(case_of(scenario, shape, method, layout));
      }
    }
  }
  return table;
}

Cases cases_on(const Scenarios& scenarios, const Shape& shape, Method method, const Layout& layout) {
  Cases table;
  for (const Scenario& scenario : scenarios) table.push_back(case_of(scenario, shape, method, layout));
  return table;
}

Job wide_enough_to_quantise(Job job) {
  // Real layers are whole blocks of 64 weights wide, and bitsandbytes' kernels count on it.
  if (job.adapter.method == Method::qlora) {
    job.shape.head_size = job.shape.mlp = 64;
    job.shape.hidden = job.shape.heads * job.shape.head_size;
  }
  // Smaller tensors keep their state in 32 bits.
  if (optimizer_of(job.optimizer).rounding == Rounding::state_in_8_bits) {
    constexpr int growth = 8;
    if (job.adapter.method != Method::qlora) job.shape = with_head_size(job.shape, 64);
    job.adapter.rank *= growth;
    job.adapter.alpha *= job.adapter.rank_stabilised ? std::sqrt(growth) : growth;
  }
  return job;
}

Job with_objective(Job job) {
  job.driver = Driver::trl;
  if (job.alignment.objective == Alignment::reward) job.objective = {.head = Head::regression, .classes = 1};
  return job;
}

Scenarios in_plain_loop(Scenarios scenarios) {
  for (Scenario& scenario : scenarios) scenario.job.driver = Driver::accelerate;
  return scenarios;
}

}  // namespace tunefork::suites
