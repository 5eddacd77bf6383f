// Switches on fused kernels and torch.compile, as their users do.
#include "records/job_field.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

// Liger leaves out the switches that it does not have for a model.
OrderedJson liger_config(Liger kernel) {
  OrderedJson config = OrderedJson::object();
  if (kernel == Liger::all) return config;
  for (const Liger own : liger_switches) config[stored_name(own)] = own == kernel;
  return config;
}

}  // namespace

void prepare_kernels(const Job& job, Calls& calls) {
  const KernelSettings& kernels = job.kernels;
  if (stands_in_for_flash(job)) calls.add(Stage::devices, "", call("stand_in_for_flash_attention"));
  // These compile parts of themselves, which virtual GPUs cannot run.
  if (job.devices != Devices::cuda &&
      (kernels.liger == Liger::preference_loss || kernels.head == FusedHead::cut_cross_entropy))
    calls.add(Stage::devices, "", call("torch.compiler.set_stance", {"force_eager"}));
  if (kernels.before_loading && job.task == Task::train)
    calls.add(Stage::setup, "", call("apply_liger", {job.shape.type, liger_config(kernels.liger)}));
}

void add_fused_head(const Job& job, Calls& calls) {
  if (job.kernels.head == FusedHead::cut_cross_entropy)
    calls.add(Stage::model, "", call("use_cut_cross_entropy", {named("model")}));
}

Keywords kernel_arguments(const Job& job) {
  const KernelSettings& kernels = job.kernels;
  Keywords arguments;
  if (kernels.liger != Liger::none && !kernels.before_loading) {
    arguments.set("use_liger_kernel", true);
    arguments.set_if(kernels.liger != Liger::all, "liger_kernel_config", liger_config(kernels.liger));
    arguments.set_if(kernels.liger == Liger::preference_loss, "use_liger_loss", true);
  }
  if (kernels.compiler != Compiler::none)
    arguments.update({{"torch_compile", true}, {"torch_compile_backend", stored_name(kernels.compiler)}});
  return arguments;
}

}  // namespace tunefork
