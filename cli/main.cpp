#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/errors.h"
#include "base/places.h"
#include "base/standalone/reaper.h"
#include "cli/completion.h"
#include "cli/verbs.h"
#include "reports/safe_text.h"
#include "runners/calls/calls_of.h"

namespace tunefork {
namespace {

// One value a flag, so that a glob which the shell expanded is refused instead of half used.
void add_repeatable(CLI::App& verb, const char* flag, std::vector<std::string>& values, const char* type,
                    const char* help) {
  verb.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
}

void add_selection(CLI::App& verb, Selection& selection) {
  verb.add_option("--profile", selection.profile,
                  "smoke (the default) is a quick sample; standard lacks the suites architectures and trl, "
                  "full sizes, and most of pairs and kernels; full has every case")
      ->type_name("P");
  add_repeatable(verb, "--case", selection.cases, "GLOB",
                 "Cases from any profile; * stays inside a segment, ** crosses them");
}

void add_shard(CLI::App& verb, Selection& selection) {
  verb.add_option("--shard", selection.shard, "The Ith of N parts of the cases, for one of N CI jobs")
      ->type_name("I/N");
}

void add_stack(CLI::App& verb, RunOptions& options, const char* help) {
  verb.add_option_function<std::string>(
          "--stack", [&](const std::string& stack) { options.stacks = {stack}; }, help)
      ->type_name("S");
}

void add_devices(CLI::App& verb, RunOptions& options) {
  verb.add_option("--devices", options.devices, "auto (the default), cuda, virtual or cpu")
      ->type_name("KIND");
  verb.add_option("--seed", options.seed, "Other weights, rows and shuffling")->each([&](const std::string&) {
    options.has_seed = true;
  });
}

constexpr int most = 1'000'000;

void add_out(CLI::App& verb, RunOptions& options) {
  verb.add_option("--out", options.out, "Folder for the reports (tunefork-report)")->type_name("DIR");
}

void add_job_options(CLI::App& verb, RunOptions& options) {
  add_devices(verb, options);
  verb.add_option("--plugin", options.plugin, "Python with your own Trainer, collator or patches")
      ->check(CLI::ExistingFile);
  verb.add_option("--timeout", options.timeout,
                  "Seconds after which a job has hung (120; 600 with Hub kernels; 3600 for real shapes)")
      ->check(CLI::Range(1, most));
  add_out(verb, options);
}

void add_waivers(CLI::App& verb, RunOptions& options) {
  verb.add_option("--waivers", options.waivers, "Known defects to accept")->type_name("FILE");
}

void add_write_waivers(CLI::App& verb, RunOptions& options) {
  verb.add_option("--write-waivers", options.write_waivers,
                  "Write the exact list of the failures, for --waivers")
      ->check([](const std::string& file) { return file.empty() ? "the file's name is empty" : ""; })
      ->type_name("FILE");
}

void add_demands(CLI::App& verb, RunOptions& options) {
  add_repeatable(verb, "--require", options.required, "GLOB", "Exit 125 unless these cases ran");
  verb.add_option("--expect-gpus", options.expected_gpus, "Exit 125 with fewer real GPUs than this")
      ->check(CLI::Range(0, most));
}

void add_run_options(CLI::App& verb, RunOptions& options) {
  add_selection(verb, options.selection);
  add_job_options(verb, options);
  add_demands(verb, options);
  add_waivers(verb, options);
  verb.add_option("--corrupt-copies", options.corrupt_copies,
                  "With --devices virtual, break one ordered pair")
      ->type_name("FROM:TO[:zeros|garbage]");
  verb.add_option("--launcher", options.launcher,
                  "What starts the ranks, such as 'mpiexec -f hosts' or 'srun --mpi=pmi2'")
      ->type_name("COMMAND");
  verb.add_option("--nodes", options.nodes, "Nodes that the launcher spreads ranks over")
      ->check(CLI::Range(1, 1024));
}

// Sets `status` to that of whichever verb is given.
class Verbs {
 public:
  // `launch` is what followed "--".
  Verbs(CLI::App& app, std::vector<std::string> launch)
      : app_(app), audit_{.command = launch}, input_{.command = std::move(launch)} {
    add_audit();
    add_run();
    add_explore();
    add_kits();
    add_list_and_report();
    add_gate();
    add_searches();
    add_repro();
    add_rehearse();
    add_replay();
    add_housekeeping();
  }

  int status = 0;

 private:
  CLI::App& verb(const char* name, const char* help, const std::string& example,
                 const std::function<int()>& action) {
    return *app_.add_subcommand(name, help)
                ->footer("Example: tunefork " + (name + (" " + example)))
                ->callback([this, action] { status = action(); });
  }

  void add_audit() {
    CLI::App& audit = verb(
        "audit", "Run your own training command on a tiny model, and judge its first steps",
        "--gpus 2 -- torchrun --nproc-per-node 2 train.py", [this] { return audit_verb(audit_, options_); });
    add_stack(audit, options_,
              "An environment whose programs come first on PATH, or pins or a file to make one of");
    audit
        .add_option("--model", audit_.model,
                    "The config and tokenizer to use, in place of those that the program names")
        ->type_name("DIR|ID");
    audit.add_option("--gpus", audit_.gpus, "GPUs that the program sees; virtual ones if there are too few")
        ->check(CLI::Range(1, 16))
        ->type_name("N");
    audit
        .add_option("--steps", audit_.steps,
                    "Optimizer steps to judge (3); 'all' lets it run to its end and save")
        ->type_name("N|all");
    audit.add_flag("--unconfined", audit_.unconfined,
                   "Let the program write to your files, where no scratch layer can be had");
    audit.add_flag("--share-text", audit_.shares_text,
                   "Put one of your rows, and the program's output, in the reports");
    add_waivers(audit, options_);
    add_write_waivers(audit, options_);
    audit
        .add_option("--timeout", options_.timeout,
                    "Seconds after which to stop the program (15 minutes without progress)")
        ->check(CLI::Range(1, most))
        ->type_name("SECONDS");
    audit.add_option("--corrupt-copies", options_.corrupt_copies, "Break one ordered pair of virtual GPUs")
        ->type_name("FROM:TO[:zeros|garbage]");
    add_out(audit, options_);
  }

  void add_run() {
    CLI::App& run = verb("run", "Run cases on stacks and judge them",
                         "--stack 'transformers==4.46.2 accelerate==1.2.1' --case 'accumulation/**'",
                         [this] { return run_verb(options_); });
    add_repeatable(run, "--stack", options_.stacks, "S",
                   "An environment, a file of requirements, a checkout, or pins");
    add_run_options(run, options_);
    add_write_waivers(run, options_);
    add_shard(run, options_.selection);
    run.add_flag("--resume", options_.resume, "Keep the cases that --out holds, and run the others");

    CLI::App& model =
        verb("model", "Check a tiny copy of one model, from its config.json",
             "models/gemma-3-4b-it --stack .venv", [this] { return model_verb(subject_, options_); });
    model.add_option("CONFIG", subject_, "A config.json, or the folder that holds it")->required();
    add_stack(model, options_, "The stack to check it on");
    add_job_options(model, options_);
    add_waivers(model, options_);
    add_write_waivers(model, options_);
  }

  void add_explore() {
    CLI::App& explore =
        verb("explore", "Try random combinations of settings, and shrink those that fail",
             "--stack .venv --minutes 30", [this] { return explore_verb(options_, limits_); });
    add_stack(explore, options_, "The stack to search");
    explore.add_option("--jobs", limits_.jobs, "Stop after this many jobs")
        ->check(CLI::Range(1, most))
        ->type_name("N");
    explore.add_option("--minutes", limits_.minutes, "Stop after this long; 5 if --jobs is not given either")
        ->check(CLI::Range(0.001, double{most}))
        ->type_name("M");
    add_run_options(explore, options_);
    explore.get_option("--timeout")
        ->description("Seconds after which a job has hung (45; 600 with fused kernels)");
    explore.get_option("--seed")->description("Other jobs");
    explore.get_option("--case")->description("Only jobs whose ids match, such as 'explore/*/*/lora/*'");
    explore.get_option("--profile")->group("");
    add_write_waivers(explore, options_);
  }

  void add_kits() {
    CLI::App& pack = verb("pack", "Write cases as a kit, for a machine that has only Python and the stack",
                          "--profile smoke --out kit", [this] { return pack_verb(options_); });
    add_selection(pack, options_.selection);
    add_devices(pack, options_);
    pack.add_option("--out", options_.out, "Folder for the kit")->required()->type_name("KIT");

    CLI::App& judge =
        verb("judge", "Judge the traces that a kit's record.py wrote", "kit traces --expect-gpus 1",
             [this] { return judge_verb(subject_, from_, options_); });
    judge.add_option("KIT", subject_, "The folder that pack wrote")->required();
    judge.add_option("TRACES", from_, "The folder that record.py wrote")->required();
    add_demands(judge, options_);
    add_waivers(judge, options_);
    add_write_waivers(judge, options_);
    add_out(judge, options_);
  }

  void add_list_and_report() {
    CLI::App& list = verb("list", "Print case ids, one a line", "--case 'sharding/**'",
                          [this] { return list_verb(options_.selection); });
    add_selection(list, options_.selection);
    add_shard(list, options_.selection);
    CLI::App& report =
        verb("report", "Merge results and render their reports", "old/ new/results.json --out site",
             [this] { return report_verb(names_, to_, options_); });
    report.add_option("RESULTS", names_, "results.json files, or their folders")->required();
    report.add_option("--out", options_.out, "Folder for the reports")->required()->type_name("DIR");
    add_write_waivers(report, options_);
    report.add_option("--write-seen", to_)->group("");  // for ci/history
  }

  void add_gate() {
    CLI::App& gate = verb("gate", "Exit 1 if a candidate is worse than a baseline",
                          "--baseline main/requirements.txt --candidate requirements.txt",
                          [this] { return gate_verb(from_, to_, options_); });
    gate.add_option("--baseline", from_, "A stack, or its stored results")
        ->required()
        ->type_name("S|RESULTS");
    gate.add_option("--candidate", to_, "A stack, or its stored results")->required()->type_name("S|RESULTS");
    add_run_options(gate, options_);
    add_shard(gate, options_.selection);
  }

  void add_searches() {
    CLI::App& bisect = verb("bisect", "Find the release at which cases change",
                            "transformers 4.45.2 4.46.3 --case 'loss/label-smoothing/*/full/single'",
                            [this] { return bisect_verb(subject_, from_, to_, options_); });
    bisect.add_option("PACKAGE", subject_)->required();
    bisect.add_option("FROM", from_, "The release to compare with")->required();
    bisect.add_option("TO", to_, "A release that differs from it")->required();
    add_stack(bisect, options_, "The other packages; by default, those of the time");
    add_run_options(bisect, options_);
    bisect.get_option("--case")->required();

    CLI::App& recommend = verb("recommend", "Find the newest pins that pass",
                               "--stack 'torch==2.5.1 transformers>=4.46,<5' --case 'accumulation/**'",
                               [this] { return recommend_verb(options_, tries_); });
    add_stack(recommend, options_, "Constraints, as pins or a file");
    recommend.get_option("--stack")->required();
    recommend.add_option("--tries", tries_, "How many sets to install and run at most (20)")
        ->check(CLI::Range(1, 1000));
    add_run_options(recommend, options_);
  }

  void add_repro() {
    CLI::App& repro = verb("repro", "Write a case as one Python file that needs only the stack",
                           "classification/accumulation/llama-2-7b/full/single --out repro.py",
                           [this] { return repro_verb(subject_, to_, options_); });
    repro.add_option("CASE", subject_, "A case's id")->required();
    add_stack(repro, options_, "The stack on which the case fails");
    repro.add_option("--out", to_, "The file to write")->required()->type_name("FILE");
    add_devices(repro, options_);
  }

  void add_rehearse() {
    CLI::App& rehearse = verb("rehearse", "Run your own job scaled down, and check its data",
                              "--stack .venv --data train.jsonl -- torchrun --nproc-per-node 8 train.py ...",
                              [this] { return rehearse_verb(input_, options_); });
    add_stack(rehearse, options_, "The stack that the job will run on");
    rehearse.add_option("--model", input_.model, "The model's folder or id, if the job's own is not here")
        ->type_name("DIR|ID");
    rehearse.add_option("--data", input_.data, "The training rows: a file, or a data set's folder")
        ->check(CLI::ExistingPath);
    rehearse.add_option("--config", input_.config, "A shell or Slurm script, or a YAML or JSON config")
        ->check(CLI::ExistingFile);
    rehearse.add_option("--rows", input_.rows, "How many rows the job trains on, if not all of the data's")
        ->check(CLI::PositiveNumber);
    rehearse.add_option("--ranks", input_.ranks, "How many GPUs it runs on, if the job does not say")
        ->check(CLI::Range(1, most));
    rehearse.add_option("--dataset", input_.dataset, "Whether its data set is map-style or iterable")
        ->check(CLI::IsMember({"map", "iterable"}));
    add_repeatable(rehearse, "--ignore", input_.ignored, "NAME", "A setting that does not affect training");
    add_job_options(rehearse, options_);
    add_waivers(rehearse, options_);
    add_write_waivers(rehearse, options_);
  }

  void add_replay() {
    CLI::App& replay = verb("replay", "Replay public defects on the releases that had and fixed them",
                            "ga-mean-of-means", [this] { return replay_verb(names_, options_); });
    replay.add_option("DEFECT", names_, "Ids from fixtures/defects.yml; by default all");
    add_job_options(replay, options_);
  }

  void add_housekeeping() {
    CLI::App& cache = verb("cache", "Show what the cache holds, and prune it", "--prune --older-than 7",
                           [this] { return cache_verb(prunes_, days_); });
    CLI::Option* prune = cache.add_flag("--prune", prunes_, "Remove what no run is using");
    cache.add_option("--older-than", days_, "Only what has been unused for this many days")
        ->needs(prune)
        ->check(CLI::Range(0, most))
        ->type_name("DAYS");

    verb("completion", "Print the script that completes tunefork's words in a shell", "bash >> ~/.bashrc",
         [this] {
           return std::fputs(read_file(resource("cli/completion") / subject_).c_str(), stdout) < 0 ? 125 : 0;
         })
        .add_option("SHELL", subject_)
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  CLI::App& app_;
  AuditOptions audit_;
  RehearsalInput input_;
  RunOptions options_;
  std::vector<std::string> names_;
  std::string subject_;
  std::string from_;
  std::string to_;
  Limits limits_;
  int tries_ = 20;
  bool prunes_ = false;
  int days_ = 0;
};

Grammar grammar_of(const CLI::App& app) {
  Grammar grammar;
  for (const CLI::App* verb : app.get_subcommands({})) {
    for (const CLI::Option* option : verb->get_options()) {
      for (const std::string& name : option->get_lnames()) grammar[verb->get_name()].push_back("--" + name);
    }
  }
  return grammar;
}

int dispatch(int count, char** arguments) {
  CLI::App app("Does this set of library versions, on this machine, fine-tune correctly?", "tunefork");
  app.set_version_flag("--version", "tunefork " TUNEFORK_VERSION);
  app.require_subcommand(1);
  char** const end = arguments + count;
  const bool takes_command = count > 1 && (arguments[1] == std::string_view("rehearse") ||
                                           arguments[1] == std::string_view("audit"));
  char** const dashes = takes_command ? std::find(arguments, end, std::string_view("--")) : end;
  Verbs verbs(app, {std::min(dashes + 1, end), end});
  // The completion scripts call this with half-typed words, which no parser would take.
  if (count > 1 && arguments[1] == std::string_view("complete")) {
    for (const std::string& word : completions(grammar_of(app), {arguments + 2, end}))
      std::puts(word.c_str());
    return 0;
  }
  // For tunefork-worker, when it is given a job file.
  if (count == 3 && arguments[1] == std::string_view("translate")) {
    std::puts(driver_input(parse_job(read_file(arguments[2]))).c_str());
    return 0;
  }
  try {
    app.parse(static_cast<int>(dashes - arguments), arguments);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && count > 1 && arguments[1][0] != '-')
      throw BadInput("'" + std::string(arguments[1]) + "' is not a command; 'tunefork --help' lists them");
    return app.exit(error) == 0 ? 0 : 2;
  }
  return verbs.status;
}

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  tunefork::start_reaper();
  return tunefork::dispatch(count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "tunefork: %s\n",
               tunefork::without_secrets(tunefork::printable(error.what())).c_str());
  return dynamic_cast<const tunefork::BadInput*>(&error) != nullptr ? 2 : 125;
}
