#include "rehearse/data/job_data.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/interruption.h"
#include "base/text.h"
#include "rehearse/data/paths.h"
#include "rehearse/data/reader.h"
#include "rehearse/data/sources.h"
#include "rehearse/input/scope.h"

namespace tunefork {
namespace {

constexpr std::int64_t rows_between_reports = 50'000;
constexpr std::size_t most_files_named = 10;
constexpr const char* by_data_check = "in the data check";

// --data takes the place of the job's training data, and of its way to read them if that is plain.
void replace_training_data(const std::string& given, const Settings& settings,
                           std::vector<DataSource>& sources) {
  DataSource own{.name = given, .paths = paths_matching(given, {""}), .mapping = general_mapping(settings)};
  if (own.paths.empty())
    throw BadInput(fmt::format("cannot read {}: there is no such file or folder", given));
  const auto is_own = [&](const DataSource& source) {
    return std::ranges::equal(source.paths, own.paths, [](const fs::path& one, const fs::path& other) {
      return fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
    });
  };
  if (const auto same = std::ranges::find_if(sources, is_own); same != sources.end()) {
    own = {.name = given,
           .settings = same->settings,
           .paths = own.paths,
           .subset = same->subset,
           .split = same->split,
           .mapping = same->mapping,
           .sampled = same->sampled,
           .samples = same->samples};
    sources.erase(same);
  } else if (std::ranges::count(sources, DataUse::training, &DataSource::use) == 1) {
    own.mapping = std::ranges::find(sources, DataUse::training, &DataSource::use)->mapping;
    own.mapping.binding = false;
  }
  for (DataSource& source : sources) {
    if (source.use == DataUse::training)
      source = {.name = source.name,
                .settings = source.settings,
                .why_absent = fmt::format("--data was checked in place of {}",
                                          source.name.empty() ? "it" : source.name),
                .counts = false};
  }
  sources.insert(sources.begin(), own);
}

bool names_chat_template(const Settings& settings) {
  return std::ranges::any_of(settings.names_under(""), [&](const std::string& name) {
    return RE2::FullMatch(name, R"(template|(.*\.)?chat_template(_(path|file|name|jinja))?)") &&
           settings.is_on(name) && !settings.peek(name).value_or("").starts_with("tokenizer_default");
  });
}

DataRules data_rules_of(Settings& settings, const UserModel& model) {
  const auto is = [&](const char* name, const char* value) { return settings.peek(name) == value; };
  // These join all texts and cut them into blocks, so that nothing is lost.
  const bool wraps = is("stage", "pt") || (settings.is_on("packing") && is("packing_strategy", "wrapped"));
  const bool by_rounds = settings.has("template") && settings.has("stage");
  const bool masks_history = by_rounds && settings.is_on("mask_history");
  const bool keeps_end = is("truncation_mode", "keep_end") || is("truncation_side", "left") ||
                         is("truncation_strategy", "left") || masks_history;
  // None is no length at all, and not the default one.
  const bool unlimited = settings.has("max_length") && !settings.says("max_length");
  const std::int64_t length = unlimited ? 0 : settings.integer("max_length", -1).value_or(0);
  return {.lengths = {.max_length = wraps || length < 0 ? 0 : static_cast<std::size_t>(length),
                      .truncation = keeps_end   ? Truncation::keeps_end
                                    : by_rounds ? Truncation::keeps_first_rounds
                                                : Truncation::keeps_start,
                      .masks_prompt = masks_prompt(settings).value_or(true),
                      .masks_history = masks_history,
                      .own_template = names_chat_template(settings)},
          .resizes_table = resizes_table(settings),
          .classes = settings.integer("num_labels", 1).value_or(model.classes)};
}

std::string first_line_of(const std::exception& error) {
  const std::string said = error.what();
  return said.substr(0, said.find('\n'));
}

// Takes the rows of each source to the check, and keeps what became of each.
class SourceWalk {
 public:
  SourceWalk(const Settings& settings, DataCheck& check, const Stack& stack, const Progress& progress,
             bool several)
      : settings_(settings),
        check_(check),
        progress_(progress),
        reader_(stack, progress),
        several_(several) {}

  // The number of its training rows. `all_splits` is for a folder of which no job says what it uses.
  std::int64_t walk(const DataSource& source, bool all_splits) {
    std::map<DataUse, std::vector<DataPart>> parts;
    for (const fs::path& path : source.paths) {
      if (fs::is_directory(path)) {
        add_folder(source, path, all_splits, parts);
      } else {
        parts[source.use].push_back({path, {path}});
      }
    }
    several_ = several_ || parts.size() > 1 || parts[source.use].size() > 1;
    std::map<DataUse, std::int64_t> rows;
    for (const auto& [use, some] : parts) rows[use] = walk_parts(source, use, some);
    if (rows[source.use] == 0 && rows[DataUse::evaluation] == 0) throw BadInput(source.name + " has no rows");
    return rows[DataUse::training];
  }

  std::optional<Kind> kind;  // of the first training row
  std::vector<std::string> remarks;

 private:
  // Empty if the job does not evaluate.
  std::string evaluated_split(const DataSplits& splits) const {
    if (!settings_.is_on("eval_strategy") && !settings_.is_on("do_eval")) return "";
    return settings_.peek("dataset_test_split")
        .value_or(splits.contains("validation") ? "validation" : "test");
  }

  void add_folder(const DataSource& source, const fs::path& folder, bool all_splits,
                  std::map<DataUse, std::vector<DataPart>>& parts) {
    const DataSplits splits = reader_.splits_of(folder, source.subset);
    std::string named = source.split.empty() ? "train" : source.split;
    RE2::GlobalReplace(&named, R"(\[.*?\]|\s)", "");  // "train[:10%]+test"
    const bool takes_all = splits.size() == 1 || (source.use == DataUse::evaluation && source.split.empty());
    std::vector<std::string> passed_over;
    std::set<fs::path> known;
    bool found = false;
    for (const auto& [split, some] : splits) {
      for (const DataPart& part : some) known.insert(fs::weakly_canonical(part.name));
      const bool wanted = takes_all || ("+" + named + "+").find("+" + split + "+") != std::string::npos;
      found = found || wanted;
      if (wanted || all_splits || split == evaluated_split(splits)) {
        std::ranges::copy(some, std::back_inserter(parts[wanted ? source.use : DataUse::evaluation]));
      } else {
        passed_over.push_back(fmt::format("the split '{}'", split));
      }
    }
    if (!found && !all_splits)
      throw BadInput(
          fmt::format("{} has no split '{}', only {}", folder.string(), named, fmt::join(passed_over, ", ")));
    for (const fs::path& file : data_files_in(folder)) {
      if (passed_over.size() < most_files_named && !known.contains(fs::weakly_canonical(file)) &&
          !known.contains(fs::weakly_canonical(file.parent_path())))
        passed_over.push_back(file.lexically_proximate(folder));
    }
    if (!passed_over.empty())
      remarks.push_back(fmt::format("Not checked in {}, since it is not loaded for training: {}.",
                                    folder.string(), fmt::join(passed_over, ", ")));
  }

  std::int64_t walk_parts(const DataSource& source, DataUse use, const std::vector<DataPart>& parts) {
    std::int64_t rows = 0;
    std::optional<Kind> first;
    for (const DataPart& part : parts) {
      progress_("Checking " + part.name);
      reader_.read(part, [&](DataRow& row) {
        if (several_ && row.origin.empty()) row.origin = part.name;
        Example example = example_of(row, source.mapping);
        if (!first) first = example.classified ? Kind::labelled : example.kind;
        check_.add(std::move(example));
        if (++rows % rows_between_reports == 0) progress_(fmt::format("Checked {} rows", rows));
      });
    }
    if (!first) return 0;
    const std::string where =
        parts.size() == 1 ? parts.front().name : fmt::format("{} files of {}", parts.size(), source.name);
    check_.end_data_set(where, use == DataUse::training);
    if (!kind && use == DataUse::training) kind = first;
    remarks.push_back(fmt::format("The {}data: {} of {}, in {}.",
                                  use == DataUse::training ? "" : "evaluation ", counted(rows, "row"),
                                  name(*first), where));
    return rows;
  }

  const Settings& settings_;
  DataCheck& check_;
  const Progress& progress_;
  DataReader reader_;
  bool several_;  // files, so that findings must name theirs
};

// A setting that names several data sets stands as the worst of them does.
class SourceStandings {
 public:
  void add(const DataSource& source, Standing standing, const std::string& reason) {
    for (const std::string& setting : source.settings) {
      SettingResult& result = results_.try_emplace(setting, setting, "", Standing::tested).first->second;
      if (standing == Standing::tested) continue;
      if (result.standing != Standing::blocking) result.standing = standing;
      result.reason += (result.reason.empty() ? "" : "; ") + reason;
    }
  }

  void mark(Settings& settings) const {
    for (const auto& [name, result] : results_)
      settings.mark(name, result.standing, result.reason.empty() ? by_data_check : result.reason);
  }

 private:
  std::map<std::string, SettingResult> results_;
};

bool is_here(const DataSource& source) { return !source.paths.empty(); }

// The one that train_file, data_path or the like names. Other settings are taken for data by their names
// alone.
bool is_the_training_file(const DataSource& source) {
  return std::ranges::count(source.settings, "data") > 0 && source.use == DataUse::training &&
         !fs::is_directory(source.paths.front());
}

// Unset unless every training source was read, and the job takes all of its rows or a number that it states.
std::optional<std::int64_t> training_rows(const std::vector<DataSource>& sources,
                                          const std::vector<std::int64_t>& rows, const Settings& settings) {
  std::int64_t sum = 0;
  int summed = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const DataSource& source = sources[i];
    if (source.use != DataUse::training || !source.counts) continue;
    if (rows[i] == 0 || source.sampled || source.split.find('[') != std::string::npos) return std::nullopt;
    sum += source.samples.value_or(rows[i]);
    ++summed;
  }
  const bool mixed = settings.peek("mix_strategy").value_or("concat") != "concat" ||
                     (settings.is_on("max_train_samples") && settings.has("template"));  // which is of each
  return sum == 0 || (summed > 1 && mixed) ? std::nullopt : std::optional(sum);
}

void mark_data_rules(const DataReport& report, const DataRules& rules, Settings& settings) {
  for (const SettingResult& gap : report.gaps) settings.remark(gap.name, gap.standing, gap.reason);
  if (report.measured && rules.lengths.max_length > 0) {
    settings.mark("max_length", Standing::tested, by_data_check);
  } else if (settings.is_on("max_length")) {
    settings.mark(
        "max_length", Standing::not_tested,
        report.measured ? "the job joins its texts, and cuts none off" : "no row's tokens were counted");
  }
  if (report.lacks_named_field) {
    settings.mark("text_field", Standing::not_tested, "the rows lack that field");
  } else if (report.facts.kind == Kind::text || report.facts.kind == Kind::labelled) {
    for (const char* name : {"text_field", "label_column_name"})
      settings.mark(name, Standing::tested, by_data_check);
  }
}

}  // namespace

bool has_data(const RehearsalInput& input, const Settings& settings) {
  return !input.data.empty() || !data_sources_of(settings).empty();
}

DataReport check_job_data(const RehearsalInput& input, Settings& settings, const UserModel& model,
                          const fs::path& tokenizer, const Stack& stack, const Progress& progress) {
  std::vector<DataSource> sources = data_sources_of(settings);
  if (!input.data.empty()) replace_training_data(input.data, settings, sources);
  SourceStandings standings;
  for (const DataSource& source : sources) {
    if (!is_here(source))
      standings.add(source, source.broken ? Standing::blocking : Standing::not_tested, source.why_absent);
  }
  if (std::ranges::none_of(sources, is_here)) {
    standings.mark(settings);
    return {};
  }

  const DataRules rules = data_rules_of(settings, model);
  std::optional<Tokenizer> loaded;
  std::string why_none;
  try {
    loaded.emplace(stack, progress, tokenizer);
  } catch (const CannotJudge& error) {
    why_none = first_line_of(error);
  }
  DataCheck check(model, rules, loaded ? &*loaded : nullptr, why_none);
  SourceWalk walk(settings, check, stack, progress, std::ranges::count_if(sources, is_here) > 1);
  std::vector<std::int64_t> rows(sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!is_here(sources[i])) continue;
    const bool given = i == 0 && !input.data.empty();
    try {
      rows[i] = walk.walk(sources[i], given && sources[i].settings.empty());
      standings.add(sources[i], Standing::tested, "");
    } catch (const std::runtime_error& error) {
      const bool ignored = std::ranges::any_of(
          sources[i].settings, [&](const std::string& name) { return is_ignored(name, input.ignored); });
      if (given || interrupted() || (is_the_training_file(sources[i]) && !ignored)) throw;
      check.end_data_set(sources[i].name, false);
      if (!ignored) check.miss_rows(sources[i].name);
      standings.add(sources[i], ignored ? Standing::not_tested : Standing::blocking, first_line_of(error));
    }
  }

  DataReport report = check.finish();
  report.facts.kind = walk.kind;
  report.facts.rows = training_rows(sources, rows, settings);
  report.remarks.insert(report.remarks.begin(), walk.remarks.begin(), walk.remarks.end());
  standings.mark(settings);
  mark_data_rules(report, rules, settings);
  return report;
}

}  // namespace tunefork
