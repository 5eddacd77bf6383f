// Feeds libFuzzer's bytes to the parser that TUNEFORK_PARSER names. A parser may refuse them, with one of the
// two errors that reach a user, and may do nothing worse.
#include <functional>

#include "base/errors.h"
#include "base/places.h"
#include "base/standalone/channel.h"
#include "records/results.h"
#include "records/safetensors.h"
#include "records/trace.h"
#include "records/waiver.h"
#include "rehearse/data/example.h"
#include "rehearse/data/rows.h"
#include "rehearse/input/shell.h"
#include "reports/safe_text.h"
#include "stacks/requirements.h"

namespace tunefork {
namespace {

fs::path as_file(const std::string& bytes) {
  static const ScratchFolder folder;
  fs::remove(folder.path() / "input");
  write_file(folder.path() / "input", bytes);
  return folder.path() / "input";
}

void parse_requirements(const std::string& text) {
  // An include could name any file of this machine.
  if (text.find("/dev") != std::string::npos || text.find("/proc") != std::string::npos) return;
  flattened(text, as_file(text));
  device_builds(text);
  admits_python(text, "3.12");
  package_of(text);
  path_of_url(text);
}

void parse_rows(const std::string& text) {
  read_rows(as_file(text), text.size() % 2 == 0 ? "rows" : "rows.txt",
            [](DataRow& row) { example_of(row, {}); });
}

void parse_text(const std::string& text) {
  if (printable(printable(text)) != printable(text)) std::abort();
  redacted(text);
  glob_matches(text.substr(0, 200), "suite/scenario/model/method/layout");
  decode(text);
  read_text(as_file(text));
}

const std::map<std::string, std::function<void(const std::string&)>> parsers{
    {"requirements", parse_requirements},
    {"results", [](const std::string& text) { exit_status(parse_results(text)); }},
    {"rows", parse_rows},
    {"safetensors", [](const std::string& text) { read_safetensors(as_file(text)); }},
    {"shell", [](const std::string& text) { read_commands(text, slurm_variables(text)); }},
    {"text", parse_text},
    {"trace", [](const std::string& text) { parse_rank_trace(text); }}};

}  // namespace
}  // namespace tunefork

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) try {
  tunefork::parsers.at(tunefork::variable("TUNEFORK_PARSER"))({bytes, size});
  return 0;
} catch (const tunefork::BadInput&) {
  return 0;
} catch (const tunefork::CannotJudge&) {
  return 0;
}
