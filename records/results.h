// The contents of results.json, the only source of every report and exit status.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "records/verdict.h"

namespace tunefork {

inline constexpr int results_schema = 1;

struct CaseResult {
  std::string id;
  std::string requirement;
  Verdict verdict;
  bool waived = false;
  std::string waiver;   // its reason
  std::string devices;  // "cpu", "virtual" or "cuda"; "none" if the case did not run
  double seconds = 0;
  std::string log;         // relative to the results' folder
  std::string shared_gpu;  // "nccl" or "gloo" if its ranks shared one real GPU, and otherwise empty
};

// What the cases ran on. The GPU fields are empty unless a case ran on real GPUs.
struct Machine {
  std::vector<std::string> gpus;
  std::string driver;
  std::string cuda;
  std::string nccl;
  std::string topology;
  std::string injected_fault;
  int nodes = 1;

  bool operator==(const Machine&) const = default;
};

struct Waiver {
  std::vector<std::string> cases;  // globs
  std::vector<std::string> causes;
  std::string reason;
};

// What a rehearsal made of one of the user's settings.
enum class Standing {
  tested,
  irrelevant,  // to the arithmetic
  not_tested,
  blocking,  // not tested, and no pass means much without it
  assumed,   // the job does not give it
};

struct SettingResult {
  std::string name;
  std::string value;
  Standing standing = Standing::blocking;
  std::string reason;
};

struct Rehearsal {
  std::vector<std::string> understood;  // the job and its scaled-down job, in sentences
  std::vector<SettingResult> settings;
};

// For a run that is split over CI jobs: which of its shards a stack's cases are.
struct Shards {
  int of = 1;
  std::set<int> held{1};
  std::size_t cases = 0;  // in all of them, if there are several

  bool operator==(const Shards&) const = default;
};

inline bool is_whole(const Shards& shards) { return std::ssize(shards.held) >= shards.of; }

enum class StackState { ready, not_installed, not_imported };

struct StackResult {
  std::string name;
  std::string argument;  // what --stack was given; empty for the default stack
  StackState state = StackState::ready;
  std::string problem;  // why it is not ready, or why a demand on the run is not met
  std::map<std::string, std::string> packages;
  // For a package that is no release: "git 1a2b3c4d5e6f", or "checkout" and a digest of its files.
  std::map<std::string, std::string> sources;
  std::vector<std::string> notes;  // how the environment differs from what was asked for
  std::string devices = "auto";    // what --devices was given
  std::vector<Waiver> waivers;     // all that were in force
  Machine machine;
  std::vector<CaseResult> cases;
  std::optional<Rehearsal> rehearsal;
  std::string setup;  // a digest of all that could change a verdict
  Shards shards;
};

struct Results {
  std::string tunefork;  // its version
  std::string started;   // UTC, ISO 8601
  std::uint64_t seed = 0;
  bool complete = true;
  bool gate = false;  // the two stacks are a baseline and a candidate
  std::vector<StackResult> stacks;
  std::map<std::string, std::string> causes;        // each cause that occurs, in plain words
  std::map<std::string, std::string> requirements;  // likewise
};

std::string name(Outcome outcome);
std::string name(Standing standing);
std::string name(StackState state);
// Throws BadInput for a name that is none.
Standing standing_named(const std::string& text);
std::string to_json_text(const Results& results);
// That text ends with the cases of its last stack, joined by commas, and then with `results_tail`.
std::string to_json_text(const CaseResult& result);
inline constexpr std::string_view results_tail = "]}]}\n";
// Throws BadInput, saying why, for anything but whole results of a schema that this release knows.
Results parse_results(std::string_view text);
// The file itself, or the results.json of a folder.
fs::path results_file(const fs::path& path);
// As parse_results, from that file.
Results read_results(const fs::path& path);

// 0, 1 or 125, by the rules in docs/commands.md.
int exit_status(const Results& results);

}  // namespace tunefork
