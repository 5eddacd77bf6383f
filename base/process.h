// Other programs, owned through RAII.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/standalone/reaper.h"

namespace reproc {
class process;  // NOLINT(readability-identifier-naming)
}

namespace tunefork {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

struct Command {
  std::vector<std::string> arguments;
  Environment environment;  // over this process's own
  int input = -1;           // a descriptor for its standard input; by default it has none
};

class Process {
 public:
  // Throws CannotJudge if the program does not start.
  explicit Process(const Command& command);
  // Terminates the program if it still runs, and kills it if that is not enough.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // The exit status, or 128 plus the signal; nothing if it still runs after `patience`.
  std::optional<int> wait(std::chrono::milliseconds patience);
  // The same, but throws CannotJudge as soon as the run is interrupted.
  std::optional<int> await(std::chrono::seconds patience);
  // All that it has written to its standard output and error.
  std::string output() const;

 private:
  int output_;
  std::optional<Ward> ward_;
  std::unique_ptr<reproc::process> process_;
};

struct Finished {
  int status = 0;
  std::string output;
};

// Runs the program to its end. Throws CannotJudge if the run is interrupted.
Finished run_program(const Command& command);

std::optional<fs::path> find_on_path(const std::string& program);

// A program that tunefork needs: the one that was installed with it, else the one that it was built with,
// else the one on PATH.
std::optional<fs::path> find_tool(const std::string& name, const fs::path& built_with);

// The words of a text, split at white space.
std::vector<std::string> words(const std::string& text);
std::string last_lines(const std::string& text, int count);
// From a launcher's output. Its last line stands alone, as a case's summary.
std::string why_ranks_did_not_start(const std::string& output);

}  // namespace tunefork
