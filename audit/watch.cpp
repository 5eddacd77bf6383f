#include "audit/watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "audit/confinement.h"
#include "audit/surroundings.h"
#include "base/errors.h"
#include "base/interruption.h"
#include "runners/virtual_gpus.h"

namespace tunefork::audit {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using nlohmann::json;

constexpr auto longest_silence = 15min;  // unless a time-out is given
constexpr auto time_to_load_torch = 10s;
constexpr auto stall = 30s;

fs::path beside(fs::path file, const char* extension) { return file.replace_extension(extension); }

// The oldest first.
std::vector<fs::path> files_in(const fs::path& folder, const char* extension) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == extension) files.push_back(file);
  }
  std::ranges::sort(files, {}, [](const fs::path& file) { return fs::last_write_time(file); });
  return files;
}

// A process holds a lock on that file for as long as it lives. 0 if it has ended.
pid_t holder_of(const fs::path& stacks) {
  const int descriptor = open(stacks.c_str(), O_RDONLY | O_CLOEXEC);
  struct flock lock{.l_type = F_RDLCK};
  fcntl(descriptor, F_GETLK, &lock);
  close(descriptor);
  return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

// Empty for a process that has gone meanwhile.
std::string about_process(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

struct WithTorch {
  std::string command;
  bool is_watched =
      false;  // one that is not, as under `python -I`, would fetch the real weights and train on
};

// Among the process and its descendants, but for the reference.
void find_those_with_torch(const fs::path& process, const fs::path& folder, std::vector<WithTorch>& found) {
  if (const std::string maps = about_process(process / "maps");
      maps.find("/libtorch_python.so") != std::string::npos) {
    std::string line = about_process(process / "cmdline");
    std::ranges::replace(line, '\0', ' ');
    if (!line.empty() && line.find("tunefork_audit.own_model") == std::string::npos)
      found.push_back({line.substr(0, line.size() - 1),
                       maps.find(folder.filename() / "settings.json") != std::string::npos});
  }
  std::error_code error;
  for (fs::directory_iterator task(process / "task", error); !error && task != fs::directory_iterator();
       task.increment(error)) {
    for (const std::string& child : words(about_process(task->path() / "children")))
      find_those_with_torch("/proc/" + child, folder, found);
  }
}

class Watcher {
 public:
  Watcher(const Request& request, fs::path folder, Pythons& pythons,
          std::function<void(const Python&)> on_model)
      : request_(request), folder_(std::move(folder)), pythons_(pythons), on_model_(std::move(on_model)) {}

  Watched run(const json& regrouping) {
    {
      Confined program(observed_command(request_, folder_, regrouping), folder_.parent_path(),
                       request_.unconfined);
      for (int round = 1; !(watched_.status = program.wait(20ms)); ++round) {
        stop_if_interrupted();
        answer_questions();
        notice_models();
        if ((round % 25 == 0 && has_lost_it(program)) || has_shown_enough() || is_out_of_time()) break;
      }
      notice_models();
      watched_.output = program.output();
      for (const fs::path& began : files_in(folder_, ".began"))
        watched_.processes.push_back(observation_of(began));
    }
    return std::move(watched_);
  }

 private:
  // A script may leave its training in the background, or only something like TensorBoard.
  bool has_lost_it(const Confined& program) {
    std::vector<WithTorch> found;
    find_those_with_torch("/proc/self", folder_, found);
    if (const auto unwatched = std::ranges::find(found, false, &WithTorch::is_watched);
        unwatched != found.end())
      watched_.unwatched = unwatched->command;
    if (!found.empty() || !program.is_in_background()) last_seen_ = Clock::now();
    if (Clock::now() - last_seen_ > time_to_load_torch) watched_.status = 0;
    return !watched_.unwatched.empty() || watched_.status;
  }

  void answer_questions() {
    for (const fs::path& question : files_in(folder_, ".asks")) {
      const auto asked = Clock::now();
      const fs::path library =
          pythons_.virtual_gpus_for(json::parse(read_file(question)).at("python").get<std::string>());
      fs::remove(question);
      write_file(beside(question, ".answer"), json(library.string()).dump());
      last_seen_ = Clock::now();
      start_ += Clock::now() - asked;  // compiling them is not the program's time
    }
  }

  void notice_models() {
    const std::vector<fs::path> began = files_in(folder_, ".began");
    if (std::exchange(processes_, began.size()) == began.size()) return;
    const json python = json::parse(read_file(began.back()));
    watched_.python = {python.at("python").get<std::string>(), python.at("path")};
    on_model_(*watched_.python);
  }

  bool has_shown_enough() const {
    int waiting = 0;
    for (const fs::path& began : files_in(folder_, ".began")) {
      const bool lives = holder_of(beside(began, ".stacks")) != 0;
      if (!fs::exists(beside(began, ".ended"))) {
        if (!lives) return true;
        continue;
      }
      const json ending = json::parse(read_file(beside(began, ".ended")));
      if (ending.at("how") == "left") continue;
      if (ending["how"] == "raised" || ending["how"] == "not_followed" || ++waiting >= ending.at("world"))
        return true;
    }
    return false;
  }

  bool is_out_of_time() {
    std::uintmax_t recorded = 0;
    for (const fs::path& trace : files_in(folder_, ".trace")) recorded += fs::file_size(trace);
    const auto now = Clock::now();
    if (std::exchange(recorded_, recorded) != recorded || last_news_ < start_) last_news_ = now;
    watched_.timed_out =
        request_.timeout ? now - start_ > *request_.timeout : now - last_news_ > longest_silence;
    if (!watched_.timed_out) return false;
    watched_.stalled = now - last_news_ > std::min<Clock::duration>(stall, (now - start_) / 3);
    for (const fs::path& stacks : files_in(folder_, ".stacks")) {
      if (const pid_t process = holder_of(stacks); process > 0)
        kill(process, SIGRTMAX);  // it writes where it is
    }
    std::this_thread::sleep_for(300ms);
    return true;
  }

  static Observation observation_of(const fs::path& began) {
    const bool lives = holder_of(beside(began, ".stacks")) != 0;
    Observation seen = read_observation(beside(began, ".trace"));
    if (seen.end != End::died) return seen;
    seen.traceback = read_file(beside(began, ".stacks"));
    if (lives) seen.end = End::running;
    return seen;
  }

  const Request& request_;
  fs::path folder_;
  Pythons& pythons_;
  std::function<void(const Python&)> on_model_;
  Watched watched_;
  std::size_t processes_ = 0;
  std::uintmax_t recorded_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_news_ = start_;
  Clock::time_point last_seen_ = start_;  // the command, or a process with torch
};

}  // namespace

const Stack& Pythons::stack_of(const fs::path& program) {
  if (!stacks_.contains(program))
    stacks_[program] = prepare_stack({.form = Form::environment, .path = program}, false, progress_);
  return stacks_[program];
}

fs::path Pythons::virtual_gpus_for(const fs::path& program) try {
  if (!without_virtual_gpus.empty()) return {};
  if (!backend_compiler()) throw CannotJudge("this machine has no g++ to compile them");
  if (is_rocm_build(stack_of(program))) throw CannotJudge("the program's torch is for AMD's GPUs");
  return virtual_gpu_library(stack_of(program), progress_);
} catch (const std::runtime_error& error) {
  stop_if_interrupted();
  without_virtual_gpus = error.what();
  return {};
}

Watched watch(const Request& request, const fs::path& folder, const json& regrouping, Pythons& pythons,
              const std::function<void(const Python&)>& on_model) {
  fs::create_directories(folder);
  return Watcher(request, folder, pythons, on_model).run(regrouping);
}

}  // namespace tunefork::audit
