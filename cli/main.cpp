#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/verbs.h"
#include "records/errors.h"

namespace tunefork {
namespace {

// One value a flag, so that a glob which the shell expanded is refused instead of half used.
void add_repeatable(CLI::App& verb, const char* flag, std::vector<std::string>& values, const char* type,
                    const char* help) {
  verb.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
}

void add_selection(CLI::App& verb, Selection& selection) {
  verb.add_option("--profile", selection.profile, "smoke (the default), standard or full")->type_name("P");
  add_repeatable(verb, "--case", selection.cases, "GLOB",
                 "Cases from any profile; * stays inside a segment, ** crosses them");
}

void add_run_options(CLI::App& verb, RunOptions& options) {
  constexpr int most = 1'000'000;
  add_repeatable(verb, "--stack", options.stacks, "S",
                 "An environment, a requirements or stack file, or pins");
  add_selection(verb, options.selection);
  verb.add_option("--devices", options.devices, "auto (the default), cuda, virtual or cpu")
      ->type_name("KIND");
  add_repeatable(verb, "--require", options.required, "GLOB", "Exit 125 unless these cases ran");
  verb.add_option("--expect-gpus", options.expected_gpus, "Exit 125 with fewer real GPUs than this")
      ->check(CLI::Range(0, most));
  verb.add_option("--plugin", options.plugin, "Python that runs in every rank before each job")
      ->check(CLI::ExistingFile);
  verb.add_option("--timeout", options.timeout,
                  "Seconds after which a job has hung (120, or 3600 for real shapes)")
      ->check(CLI::Range(1, most));
  verb.add_option("--waivers", options.waivers, "Known defects to accept")->type_name("FILE");
  verb.add_option("--out", options.out, "Folder for the reports (tunefork-report)")->type_name("DIR");
  verb.add_option("--seed", options.seed, "Other weights, rows and shuffling");
  verb.add_option("--corrupt-copies", options.corrupt_copies,
                  "With --devices virtual, break one ordered pair")
      ->type_name("FROM:TO[:zeros|garbage]");
  verb.add_option("--launcher", options.launcher,
                  "What starts the ranks, such as 'mpiexec -f hosts' or 'srun --mpi=pmi2'")
      ->type_name("COMMAND");
  verb.add_option("--nodes", options.nodes, "Nodes that the launcher spreads ranks over")
      ->check(CLI::Range(1, 1024));
  verb.footer(
      "Example: tunefork run --stack 'transformers==4.46.2 accelerate==1.2.1' --case 'accumulation/**'");
}

int dispatch(int count, char** arguments) {
  CLI::App app("Does this set of library versions, on this machine, fine-tune correctly?", "tunefork");
  app.set_version_flag("--version", "tunefork " TUNEFORK_VERSION);
  app.require_subcommand(1);

  RunOptions options;
  CLI::App* run = app.add_subcommand("run", "Run cases on stacks and judge them");
  add_run_options(*run, options);
  CLI::App* list = app.add_subcommand("list", "Print case ids, one a line");
  add_selection(*list, options.selection);
  std::vector<std::string> files;
  CLI::App* report = app.add_subcommand("report", "Merge results and render their reports");
  report->add_option("RESULTS", files, "results.json files, or their folders")->required();
  report->add_option("--out", options.out, "Folder for the reports")->required()->type_name("DIR");

  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && count > 1 && arguments[1][0] != '-') {
      throw BadInput("'" + std::string(arguments[1]) + "' is no verb; there are run, list and report");
    }
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (*run) return run_verb(options);
  return *list ? list_verb(options.selection) : report_verb(files, options.out);
}

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  return tunefork::dispatch(count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tunefork: %s\n", error.what());
  return dynamic_cast<const tunefork::BadInput*>(&error) != nullptr ? 2 : 125;
}
