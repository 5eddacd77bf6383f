#include "audit/surroundings.h"

#include <fmt/ranges.h>

#include "base/enums.h"
#include "base/places.h"
#include "fixtures/model_types.h"

namespace tunefork::audit {
namespace {

using nlohmann::json;

std::string before(const std::string& first, const std::string& name) {
  return variable(name).empty() ? first : first + ":" + variable(name);
}

// The switches that the trackers document.
Environment without_trackers(const fs::path& folder) {
  return {{"WANDB_MODE", "disabled"},
          {"SWANLAB_MODE", "disabled"},
          {"NEPTUNE_MODE", "debug"},
          {"COMET_MODE", "DISABLED"},
          {"COMET_START_ONLINE", "0"},
          {"CLEARML_OFFLINE_MODE", "1"},
          {"MLFLOW_TRACKING_URI", fmt::format("sqlite:///{}/mlflow.db", folder.string())},
          {"HF_HUB_DISABLE_TELEMETRY", "1"},
          {"DO_NOT_TRACK", "1"},
          {"AXOLOTL_DO_NOT_TRACK", "1"}};
}

}  // namespace

std::vector<Gpu> real_gpus_for(const Request& request) {
  std::vector<Gpu> gpus = request.fault ? std::vector<Gpu>{} : visible_gpus();
  if (request.gpus) gpus.resize(*request.gpus > std::ssize(gpus) ? 0 : *request.gpus);
  return gpus;
}

Environment python_environment(const fs::path& folder) {
  return {{"HF_MODULES_CACHE", folder.parent_path() / "modules"},  // for a model's own code

          // In the scratch layer, each run would compile the libraries anew.
          {"PYTHONPYCACHEPREFIX", work_folder() / "bytecode"},
          {"PYTHONDONTWRITEBYTECODE", ""},
          {"PYTHONUNBUFFERED", "1"},
          {"THP_MEM_ALLOC_ENABLE", "1"},  // or half of the time goes to paging in logits
          {"TORCHDYNAMO_DISABLE", "1"},
          {"NVIDIA_TF32_OVERRIDE", "0"},
          {"USE_HUB_KERNELS", "NO"}};
}

Command observed_command(const Request& request, const fs::path& folder, const json& regrouping) {
  const std::vector<Gpu> gpus = real_gpus_for(request);
  const auto& fault = request.fault;
  write_file(folder / "settings.json",
             json{{"steps", request.steps.value_or(0)},
                  {"first_steps", default_steps},
                  {"model", request.model},
                  {"real_gpus", !gpus.empty()},
                  {"gpus", request.gpus.value_or(0)},
                  {"fault", fault ? json{fault->source, fault->target, dashed(fault->corruption)} : json()},
                  {"all_layers", request.all_layers},
                  {"with_all_layers", json::parse(narrowing_rules(true))},
                  {"with_few_layers", json::parse(narrowing_rules(false))},
                  {"regrouping", regrouping.is_null() ? json::object() : regrouping}}
                 .dump());

  const std::string observer = fs::canonical(resource("drivers/audit/site"));
  Command command{request.command, python_environment(folder)};
  Environment& environment = command.environment;
  environment.merge(without_trackers(folder));
  environment.insert({{"TUNEFORK_AUDIT", folder},
                      {"TUNEFORK_OBSERVER", observer},
                      {"PYTHONPATH", before(observer, "PYTHONPATH")},
                      {"LD_PRELOAD", before(own_program("tunefork-preload.so"), "LD_PRELOAD")}});
  std::string& path = environment["PATH"] = variable("PATH");
  if (!request.stack_programs.empty()) path = before(request.stack_programs, "PATH");
  if (gpus.empty()) {
    path = fmt::format("{}:{}", resource("drivers/audit/virtual_bin").string(), path);
    environment["TUNEFORK_GPU_COUNT"] = std::to_string(request.gpus.value_or(1));
    // From here on, it is the program's own choice among the virtual GPUs.
    command.arguments.insert(command.arguments.begin(), {"env", "-u", "CUDA_VISIBLE_DEVICES", "--"});
  } else if (request.gpus) {
    std::vector<std::string> ids;
    for (const Gpu& gpu : gpus) ids.push_back(gpu.id);
    environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(ids, ","));
  }
  return command;
}

}  // namespace tunefork::audit
