#include "runners/runner.h"

#include <fmt/ranges.h>
#include <pwd.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/enums.h"
#include "base/text.h"
#include "reference/model.h"
#include "runners/gpu_check.h"
#include "runners/greeting.h"
#include "runners/native.h"
#include "runners/virtual_gpus.h"
#include "stacks/provision.h"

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

// Importing a stack can fail for a broken driver, so torch alone is asked.
void require_working_gpus(const Stack& stack, const Environment& environment) {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "gpus.json";
  Process({{stack.python, "-B", resource("drivers"), "gpus", file}, environment}).await(gpu_check_timeout);
  if (!fs::exists(file)) return;
  const nlohmann::json survey = nlohmann::json::parse(read_file(file));
  for (const std::string trouble : {survey.at("fault"), survey.at("absence")}) {
    if (!trouble.empty()) throw BrokenGpus(trouble);
  }
}

std::string fault_of(Pool& pool, const Job& check) {
  return fault_in_gpu_check(pool.run(check, {}, gpu_check_timeout));
}

}  // namespace

Environment driver_environment(Devices devices) {
  Environment environment{{"TUNEFORK_DEVICES", name(devices)},
                          {"PYTHONUTF8", "1"},
                          {"PYTHONUNBUFFERED", "1"},
                          // A pool of threads does not survive a fork, so the worker must start none.
                          {"OMP_NUM_THREADS", "1"},
                          {"TOKENIZERS_PARALLELISM", "false"},
                          // Lets imports ask for CUDA without initialising it.
                          {"PYTORCH_NVML_BASED_CUDA_CHECK", "1"},
                          // Where it sees a GPU, transformers would fetch kernels from the Hub.
                          {"USE_HUB_KERNELS", "NO"},
                          {"HF_HUB_DISABLE_PROGRESS_BARS", "1"},
                          {"HF_HUB_DISABLE_TELEMETRY", "1"}};
  for (const Architecture architecture : every<Architecture>())
    environment["TUNEFORK_MODEL_TYPES"] += model_of(architecture).type + " ";
  // NVIDIA's containers set this, and it overrides what a program asks for.
  if (devices == Devices::cuda) environment["TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"] = "0";
  if (devices == Devices::cpu) environment.insert({{"DS_ACCELERATOR", "cpu"}, {"CUDA_VISIBLE_DEVICES", ""}});
  return environment;
}

Runner::Runner(Stack stack, RunnerSettings settings)
    : stack_(std::move(stack)), settings_(std::move(settings)) {
  for (const Devices devices : every<Devices>()) pools_.try_emplace({devices, false});
  pools_.try_emplace({Devices::cuda, true});
  if (settings_.launcher.empty())
    settings_.launcher = {find_tool("mpiexec", TUNEFORK_MPIEXEC).value_or("mpiexec")};
}

void Runner::reserve(Devices devices, int slots) {
  LazyPool& lazy = pools_.at({devices, false});
  const std::scoped_lock lock(lazy.starting);
  lazy.slots = std::max(lazy.slots, slots);
}

void Runner::reserve_sharing(int slots) {
  LazyPool& lazy = pools_.at({Devices::cuda, true});
  const std::scoped_lock lock(lazy.starting);
  lazy.slots = std::max({lazy.slots, slots, 2});
}

void Runner::release() {
  for (auto& [kind, lazy] : pools_) {
    lazy.pool.reset();
    lazy.slots = 1;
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
  // Inside a batch job, MPICH would start local ranks through srun, which waits for free resources.
  for (const auto& [key, value] : {std::pair{"HYDRA_LAUNCHER", "fork"}, {"HYDRA_RMK", "user"}}) {
    if (settings_.nodes == 1 && variable(key).empty()) command.environment[key] = value;
  }
  // Other nodes know their GPUs by other names.
  if (devices == Devices::cuda && settings_.nodes == 1) {
    std::vector<std::string> ids;
    for (const Gpu& gpu : settings_.gpus) ids.push_back(gpu.id);
    command.environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(ids, ","));
  }
  return command;
}

PoolPlan Runner::plan(Devices devices, int slots, bool shares_gpu) const {
  Environment environment = driver_environment(devices);
  environment.merge(launcher(devices).environment);
  environment.merge(places_to_write(stack_));
  if (devices == Devices::virtual_gpus)
    environment["TUNEFORK_VIRTUAL_GPUS"] = virtual_gpu_library(stack_, settings_.progress);
  if (settings_.nodes > 1) environment["TUNEFORK_SEVERAL_NODES"] = "1";

  int per_node = (slots + settings_.nodes - 1) / settings_.nodes;
  // One process may need every GPU of a node.
  if (devices == Devices::cuda && !shares_gpu) per_node = std::min<int>(slots, std::ssize(settings_.gpus));
  return {.launcher = settings_.launcher,
          .size = per_node * settings_.nodes,
          .worker = {own_program("tunefork-worker"), stack_.python, stack_.library, resource("drivers")},
          .environment = environment,
          .shares_gpu = shares_gpu};
}

std::shared_ptr<Pool> Runner::start(Devices devices, int slots, bool shares_gpu) const {
  const PoolPlan wanted = plan(devices, slots, shares_gpu);
  settings_.progress(fmt::format("Importing the stack on {}{}",
                                 counted(wanted.size, fmt::format("{} rank", name(devices))),
                                 shares_gpu ? " that share a GPU" : ""));
  std::shared_ptr<Pool> started;
  try {
    started = std::make_shared<Pool>(wanted);
  } catch (const DoesNotImport&) {
    if (devices == Devices::cuda) require_working_gpus(stack_, wanted.environment);
    throw;
  }
  if (std::ssize(started->hosts()) != settings_.nodes) {
    throw CannotJudge(fmt::format("the launcher put the ranks on {} nodes, and --nodes is {}",
                                  started->hosts().size(), settings_.nodes));
  }
  if (devices == Devices::cuda && !shares_gpu) {
    if (const std::string fault = fault_of(*started, gpu_check(wanted.size)); !fault.empty())
      throw BrokenGpus(fault);
  }
  return started;
}

std::shared_ptr<Pool> Runner::pool(Devices devices, bool shares_gpu) {
  LazyPool& lazy = pools_.at({devices, shares_gpu});
  const std::scoped_lock lock(lazy.starting);
  if (lazy.failure) std::rethrow_exception(lazy.failure);
  if (lazy.pool && !lazy.pool->broken()) return lazy.pool;
  try {
    lazy.pool.reset();
    lazy.pool = start(devices, lazy.slots, shares_gpu);
    lazy.failed_starts = 0;
    lazy.greeting = lazy.pool->greeting();
    return lazy.pool;
  } catch (const std::exception& error) {
    const bool lasts = dynamic_cast<const DoesNotImport*>(&error) != nullptr ||
                       dynamic_cast<const BrokenGpus*>(&error) != nullptr;
    // Ranks that were killed as they started deserve another try.
    if (lasts || ++lazy.failed_starts == most_starts) lazy.failure = std::current_exception();
    throw;
  }
}

Sharing Runner::sharing() {
  const std::scoped_lock lock(trying_to_share_);
  if (sharing_) return *sharing_;
  pool(Devices::cuda);  // so that a broken GPU is not taken for one that cannot be shared
  reserve_sharing(2);
  const std::string over_nccl = fault_of(*pool(Devices::cuda, true), gpu_check(2, Sharing::nccl));
  if (over_nccl.empty()) return sharing_.emplace(Sharing::nccl);
  const std::string over_gloo = fault_of(*pool(Devices::cuda, true), gpu_check(2, Sharing::gloo));
  sharing_note_ = why_ranks_cannot_share(over_nccl, over_gloo);
  if (!over_gloo.empty()) pools_.at({Devices::cuda, true}).pool.reset();
  return sharing_.emplace(over_gloo.empty() ? Sharing::gloo : Sharing::none);
}

void Runner::check_gpus_again() {
  const std::shared_ptr<Pool> ranks = pool(Devices::cuda);
  const std::string fault = fault_of(*ranks, gpu_check(ranks->size()));
  if (fault.empty()) return;
  LazyPool& lazy = pools_.at({Devices::cuda, false});
  const std::scoped_lock lock(lazy.starting);
  lazy.failure = std::make_exception_ptr(BrokenGpus(fault, true));
  std::rethrow_exception(lazy.failure);
}

Trace Runner::run_native_job(const Job& job, std::chrono::seconds timeout) {
  Command command = launcher(job.devices);
  if (job.devices != Devices::cuda) return run_natively(job, stack_, command, timeout);
  const std::shared_ptr<Pool> ranks = pool(Devices::cuda);
  // Over several nodes it is the launcher that picks the GPUs, so all are kept free.
  const Job holder = settings_.nodes == 1 ? job : gpu_check(ranks->size());
  return ranks->run_on_their_gpus(holder, [&](const std::string& gpus) {
    if (settings_.nodes == 1) command.environment["CUDA_VISIBLE_DEVICES"] = gpus;
    return run_natively(job, stack_, command, timeout);
  });
}

Trace Runner::run(const Job& job, const JobSettings& settings) {
  Trace trace;
  if (job.task == Task::collect_natively) {
    trace = run_native_job(job, settings.timeout);
  } else {
    const Environment extra{{"TUNEFORK_PLUGIN", settings.plugin},
                            {"TUNEFORK_THREADS", std::to_string(settings.threads)}};
    const std::shared_ptr<Pool> ranks = pool(job.devices, job.sharing != Sharing::none);
    trace = ranks->run(job, extra, settings.timeout);
    if (settings_.nodes > 1) number_hosts(ranks->hosts(), trace);
  }
  if (job.devices == Devices::cuda && trace.first_failure) check_gpus_again();
  return trace;
}

std::string Runner::greeting(Devices devices) { return pool(devices)->greeting(); }

Machine Runner::machine() const {
  const std::string& on_gpus = pools_.at({Devices::cuda, false}).greeting;
  if (on_gpus.empty()) return {.nodes = settings_.nodes};
  Machine machine = machine_of(on_gpus, settings_.gpus);
  machine.topology = gpu_topology();
  machine.nodes = settings_.nodes;
  return machine;
}

std::vector<std::string> Runner::notes() const {
  std::set<std::string> notes;
  for (const auto& [kind, lazy] : pools_) {
    if (lazy.greeting.empty()) continue;
    if (stack_.library.empty()) {
      notes.insert("Every job imports the stack anew, which is slow, because its Python has no libpython.");
    } else {
      std::ranges::copy(notes_on_forking(lazy.greeting), std::inserter(notes, notes.end()));
    }
  }
  if (!sharing_note_.empty()) notes.insert(sharing_note_);
  return {notes.begin(), notes.end()};
}

}  // namespace tunefork
