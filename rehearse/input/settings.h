// A job's settings under one name each, whatever file or flag gave them, and what became of each.
#pragma once

#include <cstdint>

#include "records/files.h"
#include "records/results.h"
#include "rehearse/input/expansion.h"

namespace tunefork {

// Reading a setting counts it as tested. The readers return nothing for a setting that is absent, empty, null
// or "auto", and throw BadInput, naming the setting, for a value that is unknown or of the wrong kind.
class Settings {
 public:
  // `name` is as the user spelled it. A later value replaces an earlier one.
  void set(const std::string& name, Words values);

  bool has(const std::string& name) const;
  // Whether it has a value other than false, zero or an empty list. Does not count it as tested.
  bool is_on(const std::string& name) const;
  bool has_any_under(const std::string& prefix) const;
  // Does not count it as tested, and returns nothing if it is unknown.
  std::optional<std::string> peek(const std::string& name) const;

  std::optional<std::string> text(const std::string& name);
  std::optional<std::string> word(const std::string& name);  // in lower case
  std::optional<double> number(const std::string& name, double least = 0);
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least);
  std::optional<bool> flag(const std::string& name);
  Words list(const std::string& name);  // split at commas and spaces

  // Does nothing if the setting is absent.
  void mark(const std::string& name, Standing standing, const std::string& reason);
  // For what is no setting of the user's, yet must be listed.
  void remark(const std::string& subject, Standing standing, const std::string& reason);

  // Every setting. rehearse/input/settings.yml says what those are that nothing has read.
  std::vector<SettingResult> ledger() const;

  // Where the job's relative paths may start, in the order to try them.
  std::vector<fs::path> folders{""};
  std::optional<fs::path> find(const std::string& path) const;

 private:
  struct Entry {
    std::string spelled;
    Words values;
    std::optional<Standing> standing;
    std::string reason;
  };
  const Entry* given(const std::string& name) const;
  [[noreturn]] void refuse(const std::string& name, const std::string& expected) const;

  std::map<std::string, Entry> entries_;
  std::vector<SettingResult> remarks_;
};

// Lower case with underscores, and the current name for an old one or for another tool's.
std::string canonical_name(const std::string& spelled);

}  // namespace tunefork
