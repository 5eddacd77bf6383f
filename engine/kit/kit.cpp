#include "engine/kit/kit.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "base/sha256.h"
#include "engine/engine.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr std::uintmax_t largest_copy = 1 << 26;

// A kit may come from anywhere, and its names become those of files here.
std::string plain_name(const std::string& name) {
  static const RE2 plain(R"([\w@+-][\w@+.=-]*(/[\w@+-][\w@+.=-]*)*)");
  if (!RE2::FullMatch(name, plain))
    throw BadInput(fmt::format("the kit holds the name '{}', which pack never writes", name));
  return name;
}

json contents_of(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "kit.json"))
    throw BadInput(
        fmt::format("{} is no kit, since it has no kit.json; 'tunefork pack' writes one", folder.string()));
  json contents = json::parse(read_file(folder / "kit.json"), nullptr, false);
  if (!contents.is_object() || !contents.contains("schema") || !contents.contains("files"))
    throw BadInput(fmt::format("{} is cut off, or is no kit's", (folder / "kit.json").string()));
  if (contents["schema"] != kit_schema) {
    throw BadInput(fmt::format("{} is a kit of schema {}, and this release reads schema {}", folder.string(),
                               contents["schema"].dump(), kit_schema));
  }
  return contents;
}

PlannedJob read_planned(const json& planned, const fs::path& work) {
  json job = planned.at("job");
  for (json& path : job.at("paths")) {
    if (!path.get<std::string>().empty()) path = work / plain_name(path);
  }
  return {.role = planned.at("role"),
          .job = parse_job(job.dump()),
          .after = planned.at("after"),
          .if_finished = planned.at("if_finished"),
          .on_cpu = planned.at("on_cpu")};
}

KitCase read_kit_case(const json& written, const fs::path& work) {
  KitCase read{
      {plain_name(written.at("id")), written.at("requirement"), parse_job(written.at("recipe").dump())}};
  for (const json& place : written.at("places")) {
    read.places.push_back({devices_named(place.at("devices")).value(), place.at("gpus"), place.at("shared"),
                           place.at("least_torch")});
  }
  for (const json& planned : written.at("jobs")) read.plan.push_back(read_planned(planned, work));
  return read;
}

BadInput damaged(const fs::path& folder, const std::string& how) {
  return BadInput(
      fmt::format("the kit {} is damaged: {}. Copy it again, or pack it again with the same options",
                  folder.string(), how));
}

}  // namespace

std::vector<std::string> files_of_kit(const fs::path& folder) {
  const json contents = contents_of(folder);
  std::vector<std::string> names;
  for (const auto& [name, digest] : contents["files"].items()) names.push_back(plain_name(name));
  return names;
}

Kit open_kit(const fs::path& folder) try {
  const json contents = contents_of(folder);
  for (const auto& [name, digest] : contents["files"].items()) {
    if (!fs::is_regular_file(folder / plain_name(name))) throw damaged(folder, name + " is missing");
    if (file_sha256(folder / name) != digest.get<std::string>())
      throw damaged(folder, name + " has changed since it was packed");
  }
  Kit kit{.folder = fs::absolute(folder),
          .id = file_sha256(folder / "kit.json"),
          .request = {contents.at("profile"), contents.at("globs"), devices_named(contents.at("devices")),
                      contents.at("seed")},
          .cases = contents.at("cases")};
  for (const json& group : contents.at("groups"))
    kit.groups.push_back({plain_name(group.at("name")), group.at("large")});
  return kit;
} catch (const json::exception& error) {
  throw damaged(folder, error.what());
}

std::vector<KitCase> lay_out(const Kit& kit, const KitGroup& group, const fs::path& work) try {
  const json written = json::parse(read_file(kit.folder / "jobs" / (group.name + ".json")));
  for (const auto& [name, digest] : written.at("files").items()) {
    const fs::path packed = kit.folder / "files" / plain_name(digest);
    const fs::path path = work / plain_name(name);
    fs::create_directories(path.parent_path());
    fs::file_size(packed) > largest_copy ? fs::create_symlink(packed, path)
                                         : write_file(path, read_file(packed));
  }
  std::vector<KitCase> cases;
  for (const json& entry : written.at("cases")) cases.push_back(read_kit_case(entry, work));
  return cases;
} catch (const json::exception& error) {
  throw damaged(kit.folder, error.what());
}

}  // namespace tunefork
