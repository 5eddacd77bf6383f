#include "engine/kit/pack.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/enums.h"
#include "base/sha256.h"
#include "engine/features.h"
#include "engine/kit/kit.h"
#include "runners/calls/calls_of.h"
#include "runners/gpu_check.h"
#include "runners/nvidia_smi.h"
#include "runners/ranks/slots.h"
#include "runners/runner.h"
#include "runners/worker/launcher_variables.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr int most_gpus_checked = 8;

class KitFiles {
 public:
  explicit KitFiles(fs::path folder) : folder_(std::move(folder)) {}

  void write(const std::string& name, std::string_view contents) {
    write_file(folder_ / name, contents);
    digests_[name] = sha256(contents);
    bytes_ += contents.size();
  }

  // Many jobs start from the same checkpoint, so a file is named after what it holds. Returns that name.
  std::string keep(const fs::path& file) {
    std::string digest = file_sha256(file);
    if (!digests_.contains("files/" + digest)) write("files/" + digest, read_file(file));
    return digest;
  }

  const std::map<std::string, std::string>& digests() const { return digests_; }
  std::uintmax_t bytes() const { return bytes_; }

 private:
  fs::path folder_;
  std::map<std::string, std::string> digests_;
  std::uintmax_t bytes_ = 0;
};

void copy_programs(KitFiles& files) {
  files.write("record.py", read_file(resource("drivers/record.py")));
  files.write("stacks/describe.py", read_file(resource("stacks/describe.py")));
  files.write("drivers/__main__.py", read_file(resource("drivers/__main__.py")));
  for (const fs::path folder : {"drivers/recorder", "drivers/tunefork_drivers", "drivers/virtual"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(resource(folder))) {
      if (file.extension() == ".py" || file.parent_path().filename() == "backend")
        files.write(folder / file.lexically_relative(resource(folder)), read_file(file));
    }
  }
}

// The job's calls, and each rank's variables, in which the recorder fills in "{port}", and "{0}" and so on
// for the job's GPUs.
json launch_of(const Job& job) {
  const bool shared = job.sharing != Sharing::none;
  std::vector<Slot> slots;
  for (int i = 0; i < slots_needed(job); ++i)
    slots.push_back({.port = "{port}", .gpu = fmt::format("{{{}}}", shared ? 0 : i)});
  const int gpus = shared ? 1 : job.layout.devices;
  json launch{{"gpus", job.devices == Devices::cuda ? gpus : 0}, {"calls", calls_of(job).tree().dump()}};
  for (int rank = 0; rank < ranks(job.layout); ++rank)
    launch["ranks"].push_back(rank_environment(slots, job, rank));
  return launch;
}

json written_check(const Job& check) {
  return {{"job", json::parse(to_json_text(check))},
          {"launch", launch_of(check)},
          {"timeout", gpu_check_timeout.count()}};
}

// Its paths are relative to `work`.
json written_job(const PlannedJob& planned, const std::vector<Place>& places, const fs::path& work) {
  json job = json::parse(to_json_text(planned.job));
  for (json& path : job.at("paths")) {
    if (!path.get<std::string>().empty()) path = fs::path(path.get<std::string>()).lexically_relative(work);
  }
  json launches;
  for (const Place& place : planned.on_cpu ? std::vector<Place>{{Devices::cpu}} : places) {
    if (!place.shared) launches[name(place.devices)] = launch_of(at_place(planned.job, place, Sharing::none));
    for (const Sharing sharing : {Sharing::nccl, Sharing::gloo}) {
      if (place.shared) launches[name(sharing)] = launch_of(at_place(planned.job, place, sharing));
    }
  }
  return {{"name", sha256(job.dump()).substr(0, 16)},
          {"role", planned.role},
          {"after", planned.after},
          {"if_finished", planned.if_finished},
          {"on_cpu", planned.on_cpu},
          {"takes_plugin", !serves_the_judge(planned)},
          {"job", job},
          {"launches", launches}};
}

// A machine that has all that the place asks for.
Site best_site(const Place& place) {
  constexpr double plenty = 1e18;
  return {.gpus = std::vector<Gpu>(place.gpus,
                                   {.bytes = static_cast<std::int64_t>(plenty), .capability = plenty}),
          .memory = plenty,
          .disk = plenty,
          .is_recording = true};
}

json written_case(const Case& entry, const KitRequest& request, const PlanFolders& folders) {
  Job recipe = entry.job;
  recipe.seed += request.seed;
  const Room room = room_needed(recipe);
  json written{{"id", entry.id},
               {"requirement", entry.requirement},
               {"recipe", json::parse(to_json_text(recipe))},
               {"large", is_large(recipe)},
               {"timeout", usual_timeout(recipe).count()},
               {"room", {{"memory", room.memory}, {"gpu_memory", room.gpu_memory}, {"disk", room.disk}}},
               {"jobs", json::array()}};
  std::vector<Place> possible;
  for (const Place& place : places_for(recipe, request.devices)) {
    const Job there = at_place(recipe, place, Sharing::nccl);
    const bool is_possible = !machine_lacks(there, best_site(place));
    if (is_possible) possible.push_back(place);
    written["places"].push_back({{"devices", name(place.devices)},
                                 {"gpus", place.gpus},
                                 {"shared", place.shared},
                                 {"least_torch", place.least_torch},
                                 {"possible", is_possible},
                                 {"features", json::array()}});
    for (const Feature& feature : features_needed(there))
      written["places"].back()["features"].push_back(feature.name);
  }
  for (const PlannedJob& planned : possible.empty() ? JobPlan{} : plan_jobs(recipe, folders))
    written["jobs"].push_back(written_job(planned, possible, folders.own.parent_path()));
  return written;
}

json written_group(const std::vector<Case>& cases, const KitRequest& request, KitFiles& files) {
  const ScratchFolder work(jobs_folder());
  json group{{"files", json::object()}};
  for (const Case& entry : cases) {
    const fs::path own = work.path() / std::to_string(group["cases"].size() + 1);
    group["cases"].push_back(written_case(entry, request, {.own = own, .shared = work.path() / "shared"}));
  }
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(work.path())) {
    if (file.is_regular_file())
      group["files"][file.path().lexically_relative(work.path())] = files.keep(file);
  }
  return group;
}

std::vector<std::vector<Case>> grouped(const std::vector<Case>& cases) {
  std::vector<std::vector<Case>> groups;
  std::map<std::string, std::size_t> numbers;
  for (const Case& entry : cases) {
    const std::string key = sharing_key(entry.job);
    const auto [found, is_new] = numbers.try_emplace(key.empty() ? entry.id : key, groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(entry);
  }
  return groups;
}

// What is the same for all cases.
json common_contents(const KitRequest& request) {
  json contents{
      {"schema", kit_schema},
      {"tunefork", TUNEFORK_VERSION},
      {"profile", request.profile},
      {"globs", request.globs},
      {"devices", request.devices ? name(*request.devices) : "auto"},
      {"seed", request.seed},
      {"libraries", libraries_under_test},
      {"launcher_variables", launcher_variables},
      {"nvidia_smi",
       {{"lost", words_for_a_lost_gpu}, {"none", words_for_no_gpu}, {"fine", {0, corrupt_inforom}}}}};
  for (const Devices devices : every<Devices>())
    contents["environments"][name(devices)] = driver_environment(devices);
  for (int gpus = 1; gpus <= most_gpus_checked; ++gpus)
    contents["gpu_checks"].push_back(written_check(gpu_check(gpus)));
  for (const Sharing sharing : {Sharing::nccl, Sharing::gloo})
    contents["sharing_checks"][name(sharing)] = written_check(gpu_check(2, sharing));
  return contents;
}

// The earlier kit's own files. Traces may lie beside them.
std::vector<std::string> files_to_replace(const fs::path& folder) {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return {};
  if (!fs::exists(folder / "kit.json"))
    throw BadInput(
        fmt::format("{} is there already, and is no kit; choose a new or empty folder", folder.string()));
  return files_of_kit(folder);
}

}  // namespace

std::uintmax_t pack_kit(const std::vector<Case>& cases, const KitRequest& request, const fs::path& folder,
                        const Progress& progress) try {
  const std::vector<std::string> earlier = files_to_replace(folder);
  // Aside at first, so that a failure leaves neither half a kit nor a spoiled one.
  fs::create_directories(folder);
  const ScratchFolder aside(folder);
  KitFiles files(aside.path());
  copy_programs(files);
  json contents = common_contents(request);
  for (const Case& entry : cases) contents["cases"].push_back(entry.id);
  for (const std::vector<Case>& group : grouped(cases)) {
    const bool large = is_large(group.front().job);
    if (large) progress("Writing the weights of " + group.front().id);
    json listed{{"name", fmt::format("{:04}", contents["groups"].size() + 1)}, {"large", large}};
    for (const Case& entry : group) listed["cases"].push_back(entry.id);
    files.write(fmt::format("jobs/{}.json", listed["name"].get<std::string>()),
                written_group(group, request, files).dump());
    contents["groups"].push_back(listed);
  }
  contents["files"] = files.digests();
  files.write("kit.json", contents.dump() + "\n");

  for (const std::string& name : earlier) fs::remove(folder / name);
  for (const auto& [name, digest] : files.digests()) {
    fs::create_directories((folder / name).parent_path());
    fs::rename(aside.path() / name, folder / name);
  }
  return files.bytes();
} catch (const fs::filesystem_error& error) {
  throw BadInput(fmt::format("cannot write the kit {}: {}", folder.string(), error.code().message()));
}

}  // namespace tunefork
