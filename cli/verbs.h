// The command's verbs, with their options as the user typed them. Each returns the exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rehearse/input.h"

namespace tunefork {

struct Selection {
  std::optional<std::string> profile;
  std::vector<std::string> cases;
  std::string shard;
};

inline std::string profile_of(const Selection& selection) { return selection.profile.value_or("smoke"); }

struct RunOptions {
  std::vector<std::string> stacks;
  Selection selection;
  std::string devices = "auto";
  std::vector<std::string> required;
  int expected_gpus = 0;
  std::string plugin;
  int timeout = 0;  // seconds; 0 goes by the job's size
  std::string waivers;
  std::string write_waivers;
  std::string out = "tunefork-report";
  unsigned seed = 0;
  bool has_seed = false;  // --seed was given
  std::string corrupt_copies;
  std::string launcher;
  int nodes = 1;
  bool resume = false;
};

// Of a search.
struct Limits {
  std::optional<int> jobs;
  std::optional<double> minutes;
};

struct AuditOptions {
  std::vector<std::string> command;
  std::string model;
  std::optional<int> gpus;
  std::string steps = "3";
  bool unconfined = false;
  bool shares_text = false;
};

int audit_verb(const AuditOptions& given, RunOptions options);
int run_verb(const RunOptions& options);
int model_verb(const std::string& path, const RunOptions& options);
int explore_verb(RunOptions options, const Limits& limits);
int pack_verb(const RunOptions& options);
int judge_verb(const std::string& kit, const std::string& traces, const RunOptions& options);
int list_verb(const Selection& selection);
int report_verb(const std::vector<std::string>& files, const std::string& seen, const RunOptions& options);
int gate_verb(const std::string& baseline, const std::string& candidate, const RunOptions& options);
int bisect_verb(const std::string& package, const std::string& from, const std::string& to,
                const RunOptions& options);
int recommend_verb(const RunOptions& options, int most_tries);
int repro_verb(const std::string& id, const std::string& file, const RunOptions& options);
int replay_verb(const std::vector<std::string>& ids, const RunOptions& options);
int cache_verb(bool prunes, int days);
int rehearse_verb(const RehearsalInput& input, const RunOptions& options);

}  // namespace tunefork
