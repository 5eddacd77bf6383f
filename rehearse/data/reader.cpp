#include "rehearse/data/reader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <fstream>

#include "base/errors.h"
#include "rehearse/data/paths.h"

namespace tunefork {
namespace {

using nlohmann::json;

enum class FileForm { text, parquet, arrow, compressed };

FileForm form_of_file(const fs::path& file) {
  static const RE2 compressed(R"(^(\x1F\x8B|BZh\d1AY|\xFD7zXZ|\x28\xB5\x2F\xFD|\x04\x22\x4D\x18|PK\x03\x04))",
                              RE2::Latin1);
  constexpr std::size_t tar_mark = 257;
  std::string start(tar_mark + 6, 0);
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("PAR1")) return FileForm::parquet;
  if (start.starts_with("ARROW1") || start.starts_with("\xFF\xFF\xFF\xFF")) return FileForm::arrow;
  const bool is_tar = start.substr(tar_mark, 5) == "ustar" && start[tar_mark - 1] == 0;
  return is_tar || RE2::PartialMatch(start, compressed) ? FileForm::compressed : FileForm::text;
}

}  // namespace

const fs::path& DataReader::scratch() {
  if (!scratch_) scratch_.emplace(jobs_folder());
  return scratch_->path();
}

json DataReader::call(const json& request, const std::string& subject, const std::string& package) {
  const Environment confined{{"HF_HUB_OFFLINE", "1"},
                             {"HF_DATASETS_OFFLINE", "1"},
                             {"HF_DATASETS_TRUST_REMOTE_CODE", "0"},
                             {"HF_DATASETS_DISABLE_PROGRESS_BARS", "1"},
                             {"USE_TORCH", "0"},  // which takes seconds to import
                             {"HF_DATASETS_CACHE", scratch()}};
  Helper& helper = helpers_.try_emplace(package, stack_, progress_, package, confined).first->second;
  try {
    return helper.call(request);
  } catch (const CannotJudge& error) {
    const std::string said = error.what();
    const std::string message = fmt::format("{}: {}", subject, said.substr(0, said.find('\n')));
    if (RE2::PartialMatch(said, "^(the stack's Python|ImportError|ModuleNotFoundError|MemoryError)") ||
        is_about_a_full_disk(said))
      throw CannotJudge(message);
    throw BadInput(message);
  }
}

DataSplits DataReader::splits_of(const fs::path& folder, const std::string& subset) {
  const fs::path real = fs::canonical(folder);
  // Before version 4, `datasets` would import it.
  if (const fs::path script = folder / (real.filename().string() + ".py"); fs::exists(script))
    throw CannotJudge(
        fmt::format("{} is a loading script, which tunefork does not run. Give the files that it "
                    "reads, or a folder from save_to_disk, with --data",
                    script.string()));
  const bool one_split = fs::exists(real / "state.json") && fs::exists(real / "dataset_info.json");
  const bool saved = one_split || fs::exists(real / "dataset_dict.json");
  const json found = call(saved ? json::array({"saved_splits", real.string()})
                                : json::array({"folder_splits", real.string(), subset}),
                          folder.string() + " cannot be read as a data set");
  DataSplits splits;
  for (const auto& [split, names] : found.items()) {
    std::vector<fs::path> files;
    for (const json& name : names) files.emplace_back(name.get<std::string>());
    std::vector<DataPart>& parts = splits[split];
    if (saved) {
      parts.push_back({one_split ? folder : folder / split, files});
      continue;
    }
    for (const fs::path& file : files) parts.push_back({folder / file.lexically_proximate(real), {file}});
  }
  return splits;
}

void DataReader::read_table(const std::string& form, const DataPart& part, const OnRow& on_row) {
  const bool parquet = form == "parquet";
  const std::string subject =
      fmt::format("{} cannot be read as {}", part.name, parquet ? "Parquet" : "Arrow");
  const std::string package = parquet && !stack_.packages.contains("datasets") ? "pyarrow" : "datasets";
  std::vector<std::string> files;
  for (const fs::path& file : part.files) files.push_back(fs::absolute(file));
  call(package == "pyarrow" ? json::array({"open_with_pyarrow", files.front()})
                            : json::array({"open_with_datasets", form, files}),
       subject, package);
  DataRow row;
  for (json rows; !(rows = call(json::array({"next_rows"}), subject, package)).empty();) {
    for (json& fields : rows) {
      row.fields = std::move(fields);
      ++row.number;
      on_row(row);
    }
  }
}

// Unpacked first, a file is read as a plain one is, with the same line numbers.
void DataReader::read_unpacked(const DataPart& part, const OnRow& on_row) {
  if (RE2::PartialMatch(part.name, R"((?i)\.(xls[xm]|ods|numbers)$)"))
    throw BadInput(part.name + " is a spreadsheet, which `datasets` does not read; save it as CSV");
  if (unpacking_ > 1) throw BadInput(part.name + " is an archive inside archives; unpack it");
  const ScratchFolder into(scratch());
  const fs::path packed = fs::absolute(part.files.front());
  const fs::path unpacked =
      call(json::array({"unpack", packed.string(), into.path().string()}), part.name + " cannot be unpacked")
          .get<std::string>();
  if (unpacked == packed) throw BadInput(part.name + " cannot be unpacked: it is damaged or cut off");
  DataReader inner(stack_, progress_);
  inner.unpacking_ = unpacking_ + 1;
  if (!fs::is_directory(unpacked)) return inner.read({part.name, {unpacked}}, on_row);
  for (const fs::path& file : data_files_in(unpacked)) {
    const std::string name = part.name / file.lexically_relative(unpacked);
    inner.read({name, {file}}, [&](DataRow& row) {
      row.origin = name;
      on_row(row);
    });
  }
}

void DataReader::read(const DataPart& part, const OnRow& on_row) {
  if (part.files.empty()) return;
  if (!fs::is_regular_file(part.files.front()))
    throw BadInput(part.name + " is a pipe or a device; save the rows to a file");
  switch (form_of_file(part.files.front())) {
    case FileForm::text: return read_rows(part.files.front(), part.name, on_row);
    case FileForm::parquet: return read_table("parquet", part, on_row);
    case FileForm::arrow: return read_table("arrow", part, on_row);
    case FileForm::compressed: return read_unpacked(part, on_row);
  }
}

}  // namespace tunefork
