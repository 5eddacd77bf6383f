// A job's settings under one name each, whatever file or flag gave them, and what became of each.
#pragma once

#include <cstdint>
#include <set>

#include "base/files.h"
#include "records/results.h"
#include "rehearse/input/expansion.h"
#include "rehearse/input/glossary.h"

namespace tunefork {

// A path, or a pattern of paths, that a script may write before it trains.
struct WrittenPath {
  fs::path path;
  int line = 0;
};

// For a setting that is absent, empty, null or "auto", the readers give its default and list it as assumed,
// or give nothing if it has none. They throw BadInput, naming the setting, for a value that is unknown or of
// the wrong kind. Reading a setting does not make it tested: only `mark` does.
class Settings {
 public:
  // `name` is as the user spelled it. A later value replaces an earlier one.
  void set(const std::string& name, Words values);

  bool has(const std::string& name) const;
  // Whether it has a value other than nothing, null or "auto".
  bool says(const std::string& name) const;
  // Whether it has a value other than false, zero or an empty list.
  bool is_on(const std::string& name) const;
  bool has_any_under(const std::string& prefix) const;
  std::vector<std::string> names_under(const std::string& prefix) const;
  // As it is written. Does not count it as read, and returns nothing if it is unknown.
  std::optional<std::string> peek(const std::string& name) const;
  // The name and the value as the user wrote them: "micro_batch_size=2".
  std::string quoted(const std::string& name) const;

  std::optional<std::string> text(const std::string& name);
  std::optional<std::string> word(const std::string& name);  // in lower case
  std::optional<double> number(const std::string& name, double least = 0);
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least);
  std::optional<bool> flag(const std::string& name);
  Words list(const std::string& name);  // split at commas and spaces
  // For a setting whose value does not matter, or was looked at with `peek`.
  void count_as_read(const std::string& name);

  // Does nothing if the setting is neither given nor assumed.
  void mark(const std::string& name, Standing standing, const std::string& reason);
  // Marks all that start with `prefix` and have no mark yet.
  void mark_under(const std::string& prefix, Standing standing, const std::string& reason);
  // For what is no setting of the user's, yet must be listed.
  void remark(const std::string& subject, Standing standing, const std::string& reason);
  // For what the job does not say, and `defaults` does not have.
  void assume(const std::string& name, const std::string& value, const std::string& reason);

  // The names that the program is given, as they are spelled but with underscores, and without their parts.
  const std::set<std::string>& program_names() const { return program_names_; }
  // For one of those. The first adds to what is said of it; the second blocks a pass, whatever its mark is.
  void comment_on_name(const std::string& name, const std::string& comment);
  void reject_name(const std::string& name, const std::string& reason);

  bool was_read(const std::string& name) const;
  std::vector<std::string> unmarked() const;

  // Every setting and assumption. settings.yml gives the standing of those without a mark.
  std::vector<SettingResult> standings() const;

  // The whole of a DeepSpeed config, as JSON, before its values are set one by one. It replaces an earlier
  // one.
  void set_deepspeed_config(std::string json);
  const std::string& deepspeed_config() const { return deepspeed_config_; }

  Defaults defaults;

  // Where the job's relative paths may start, in the order to try them.
  std::vector<fs::path> folders{""};
  std::optional<fs::path> find(const std::string& path) const;
  std::vector<WrittenPath> written;

 private:
  struct Entry {
    std::string spelled;
    Words values;
    std::optional<Standing> standing;
    std::string reason;
    bool read = false;
    std::string program_name;  // empty for a launcher's
    std::string comment;
    bool rejected = false;
  };
  [[noreturn]] void refuse(const std::string& name, const std::string& expected) const;

  std::map<std::string, Entry> entries_;
  std::set<std::string> program_names_;
  std::vector<SettingResult> remarks_;
  std::vector<SettingResult> assumed_;
  std::string deepspeed_config_;
};

}  // namespace tunefork
