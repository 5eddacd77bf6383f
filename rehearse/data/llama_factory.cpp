// LLaMA-Factory names its data sets in dataset_info.json, with their columns and roles.
#include <fmt/format.h>

#include "base/errors.h"
#include "rehearse/data/paths.h"
#include "rehearse/data/sources.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;

std::string string_at(const json& object, const std::string& key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

const json& section_of(const json& entry, const char* key) {
  static const json none;
  return entry.contains(key) ? entry[key] : none;
}

void map_index_entry(const json& entry, bool pretrains, FieldMapping& mapping) {
  const std::map<std::string, Column> columns{{"prompt", pretrains ? Column::text : Column::prompt},
                                              {"query", Column::input},
                                              {"response", Column::answer},
                                              {"messages", Column::messages},
                                              {"system", Column::system},
                                              {"history", Column::history},
                                              {"tools", Column::tools},
                                              {"chosen", Column::chosen},
                                              {"rejected", Column::rejected},
                                              {"kto_tag", Column::approval}};
  for (const auto& [key, column] : columns) {
    if (const std::string name = string_at(section_of(entry, "columns"), key); !name.empty())
      mapping.columns[column] = name;
  }
  mapping.formatting = entry.value("formatting", "alpaca");
  json tags = json::object();
  if (mapping.formatting == "sharegpt") {
    mapping.columns.try_emplace(Column::messages, "conversations");
    tags = {{"role_tag", "from"},     {"content_tag", "value"},          {"user_tag", "human"},
            {"assistant_tag", "gpt"}, {"function_tag", "function_call"}, {"observation_tag", "observation"},
            {"system_tag", "system"}};
  } else if (mapping.formatting == "alpaca" && !pretrains && !entry.contains("columns")) {
    mapping.columns.insert({{Column::prompt, "instruction"}, {Column::answer, "output"}});
  }
  if (section_of(entry, "tags").is_object()) tags.update(entry["tags"]);
  mapping.role_key = string_at(tags, "role_tag");
  mapping.content_key = string_at(tags, "content_tag");
  const std::map<std::string, std::string> roles{{"user_tag", "user"},
                                                 {"assistant_tag", "assistant"},
                                                 {"function_tag", "assistant"},
                                                 {"observation_tag", "tool"},
                                                 {"system_tag", "system"}};
  for (const auto& [key, role] : roles) {
    if (const std::string tag = string_at(tags, key); !tag.empty()) mapping.roles[plain_name(tag)] = role;
  }
}

void locate_index_entry(const json& entry, const fs::path& folder, DataSource& source) {
  for (const std::string key :
       {"hf_hub_url", "ms_hub_url", "om_hub_url", "script_url", "cloud_file_name", "file_name"}) {
    const std::string name = string_at(entry, key);
    if (name.empty()) continue;
    source.name = fmt::format("{} ({})", source.name, name);
    const bool is_file = key == "file_name";
    // A hub's name may be the path of a local copy.
    source.paths = is_file || key == "script_url"
                       ? paths_matching(name, {folder})
                       : paths_matching(fs::path(name) / string_at(entry, "folder"), {""});
    // All the files of a folder are read, whatever split their names suggest.
    if (is_file && source.paths.size() == 1 && fs::is_directory(source.paths.front())) {
      if (std::vector<fs::path> files = data_files_in(source.paths.front()); !files.empty())
        source.paths = files;
    }
    return;
  }
}

}  // namespace

std::optional<fs::path> llama_factory_index(const Settings& settings) {
  return settings.find(fs::path(settings.peek("dataset_dir").value_or("data")) / "dataset_info.json");
}

bool look_up_in_index(const fs::path& index, const Settings& settings, DataSource& source) {
  const auto give_up = [&](const std::string& why) {
    source.paths.clear();
    source.broken = true;
    source.why_absent = why;
    return true;
  };
  try {
    const json all = json::parse(read_input(index));
    if (!all.contains(source.name)) return false;
    const json& entry = all[source.name];
    locate_index_entry(entry, index.parent_path(), source);
    map_index_entry(entry, settings.peek("stage") == "pt", source.mapping);
    source.subset = string_at(entry, "subset");
    source.split = entry.value("split", "train");
    if (section_of(entry, "num_samples").is_number()) source.samples = entry["num_samples"];
    return true;
  } catch (const json::exception& error) {
    const std::string said = error.what();
    return give_up(fmt::format("{} cannot be read: {}", index.string(), said.substr(said.find(' ') + 1)));
  } catch (const BadInput& error) {
    return give_up(error.what());
  }
}

}  // namespace tunefork
