#include "runners/runner.h"

#include <fmt/ranges.h>
#include <pwd.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

#include "runners/native.h"
#include "runners/stacks/provision.h"
#include "runners/virtual/build.h"

namespace tunefork {
namespace {

constexpr int most_starts = 3;

// Reports take out the name of the machine that writes them, and would not know the others'.
void number_hosts(const std::set<std::string>& hosts, Trace& trace) {
  int number = 0;
  for (const std::string& host : hosts) {
    const RE2 name("\\b" + RE2::QuoteMeta(host) + "\\b");
    const std::string stand_in = fmt::format("[node {}]", ++number);
    for (RankTrace& rank : trace.ranks) {
      for (std::string* text : {&rank.exception, &rank.traceback, &rank.log})
        RE2::GlobalReplace(text, name, stand_in);
    }
  }
}

// Keeps the stack from writing into an environment that is not ours, or into a home that it cannot.
Environment places_to_write(const Stack& stack) {
  Environment environment{{"TRITON_CACHE_DIR", work_folder() / "triton"}, {"PYTHONDONTWRITEBYTECODE", ""}};
  if (stack.provisioned) {
    environment.merge(without_user_packages());
  } else if (fs::exists(stack.torch / "__pycache__")) {
    environment["PYTHONDONTWRITEBYTECODE"] = "1";
  } else {
    environment["PYTHONPYCACHEPREFIX"] = work_folder() / "bytecode";
  }
  if (variable("XDG_CACHE_HOME").empty() && access(variable("HOME").c_str(), W_OK) != 0)
    environment["XDG_CACHE_HOME"] = work_folder() / "home";
  // torch names its folders after the user, and raises for an id that has no name.
  if (variable("USER").empty() && getpwuid(getuid()) == nullptr)
    environment["USER"] = std::to_string(getuid());
  return environment;
}

}  // namespace

Runner::Runner(Stack stack, RunnerSettings settings)
    : stack_(std::move(stack)), settings_(std::move(settings)) {
  if (settings_.launcher.empty())
    settings_.launcher = {find_tool("mpiexec", TUNEFORK_MPIEXEC).value_or("mpiexec")};
}

void Runner::reserve(Devices devices, int seats) {
  Slot& slot = slots_.at(static_cast<int>(devices));
  const std::scoped_lock lock(slot.starting);
  slot.seats = std::max(slot.seats, seats);
}

void Runner::release() {
  for (Slot& slot : slots_) {
    slot.pool.reset();
    slot.seats = 1;
  }
}

Command Runner::launcher(Devices devices) const {
  Command command{settings_.launcher};
  // Open MPI would refuse more ranks than cores, and tie each rank's job to one of them.
  for (const auto& [key, value] : {std::pair{"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                                   {"PRTE_MCA_hwloc_default_binding_policy", "none"},
                                   {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                                   {"OMPI_MCA_hwloc_base_binding_policy", "none"}}) {
    if (variable(key).empty()) command.environment[key] = value;
  }
  if (devices != Devices::virtual_gpus) {
    std::vector<std::string> ids;
    for (const Gpu& gpu : settings_.gpus) ids.push_back(gpu.id);
    command.environment["CUDA_VISIBLE_DEVICES"] =
        devices == Devices::cuda ? fmt::to_string(fmt::join(ids, ",")) : "";
  }
  return command;
}

PoolPlan Runner::plan(Devices devices, int seats) const {
  Environment environment = launcher(devices).environment;
  environment.insert({{"TUNEFORK_DEVICES", name(devices)},
                      {"PYTHONUTF8", "1"},
                      {"PYTHONUNBUFFERED", "1"},
                      // A pool of threads does not survive a fork, so the worker must start none.
                      {"OMP_NUM_THREADS", "1"},
                      {"TOKENIZERS_PARALLELISM", "false"},
                      // Lets imports ask for CUDA without initialising it.
                      {"PYTORCH_NVML_BASED_CUDA_CHECK", "1"},
                      {"HF_HUB_DISABLE_PROGRESS_BARS", "1"},
                      {"HF_HUB_DISABLE_TELEMETRY", "1"}});
  environment.merge(places_to_write(stack_));
  // NVIDIA's containers set this, and it overrides what a program asks for.
  if (devices == Devices::cuda) environment["TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"] = "0";
  if (devices == Devices::cpu) environment["DS_ACCELERATOR"] = "cpu";
  if (devices == Devices::virtual_gpus)
    environment["TUNEFORK_VIRTUAL_GPUS"] = virtual_gpu_library(stack_, settings_.progress);
  if (settings_.nodes > 1) environment["TUNEFORK_SEVERAL_NODES"] = "1";

  int per_node = (seats + settings_.nodes - 1) / settings_.nodes;
  // One process may need every GPU of a node.
  if (devices == Devices::cuda) per_node = std::min<int>(seats, std::ssize(settings_.gpus));
  return {
      .launcher = settings_.launcher,
      .size = per_node * settings_.nodes,
      .worker = {own_program("tunefork-worker"), stack_.python, stack_.library, resource("runners/drivers")},
      .environment = environment};
}

std::shared_ptr<Pool> Runner::pool(Devices devices) {
  Slot& slot = slots_.at(static_cast<int>(devices));
  const std::scoped_lock lock(slot.starting);
  if (slot.failure) std::rethrow_exception(slot.failure);
  if (slot.pool && !slot.pool->broken()) return slot.pool;
  try {
    slot.pool.reset();
    const PoolPlan wanted = plan(devices, slot.seats);
    settings_.progress(fmt::format("Importing the stack on {} {} rank{}", wanted.size, name(devices),
                                   wanted.size == 1 ? "" : "s"));
    auto started = std::make_shared<Pool>(wanted);
    if (std::ssize(started->hosts()) != settings_.nodes) {
      throw CannotJudge(fmt::format("the launcher put the ranks on {} nodes, and --nodes is {}",
                                    started->hosts().size(), settings_.nodes));
    }
    slot.failed_starts = 0;
    slot.greeting = started->greeting();
    return slot.pool = started;
  } catch (const std::exception& error) {
    // Ranks that were killed as they started deserve another try.
    if (dynamic_cast<const DoesNotImport*>(&error) != nullptr || ++slot.failed_starts == most_starts)
      slot.failure = std::current_exception();
    throw;
  }
}

Trace Runner::run(const Job& job, const JobSettings& settings) {
  if (job.task == Task::collect_natively)
    return run_natively(job, stack_, launcher(job.devices), settings.timeout);
  const Environment extra{{"TUNEFORK_PLUGIN", settings.plugin},
                          {"TUNEFORK_THREADS", std::to_string(settings.threads)}};
  const std::shared_ptr<Pool> ranks = pool(job.devices);
  Trace trace = ranks->run(job, extra, settings.timeout);
  if (settings_.nodes > 1) number_hosts(ranks->hosts(), trace);
  return trace;
}

std::string Runner::greeting(Devices devices) { return pool(devices)->greeting(); }

Machine Runner::machine() const {
  Machine machine{.nodes = settings_.nodes};
  const std::string& on_gpus = slots_.at(static_cast<int>(Devices::cuda)).greeting;
  if (on_gpus.empty()) return machine;
  const nlohmann::json greeting = nlohmann::json::parse(on_gpus);
  for (const Gpu& gpu : settings_.gpus) machine.gpus.push_back(gpu.name);
  machine.driver = settings_.gpus.front().driver;
  machine.cuda = greeting.at("cuda");
  machine.nccl = greeting.at("nccl");
  machine.topology = gpu_topology();
  return machine;
}

}  // namespace tunefork
