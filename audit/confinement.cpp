#include "audit/confinement.h"

#include <fmt/format.h>

#include "base/cache.h"
#include "base/errors.h"

namespace tunefork::audit {
namespace {

fs::path variable_or(const char* name, const fs::path& otherwise) {
  return variable(name).empty() ? otherwise : fs::path(variable(name));
}

// Where the Hub's client keeps downloads, and where tunefork keeps what it compiles meanwhile.
std::vector<fs::path> caches() {
  const fs::path hub =
      variable_or("HF_HOME", variable_or("XDG_CACHE_HOME", variable("HOME") + "/.cache") / "huggingface");
  std::vector<fs::path> folders{variable_or("HF_HUB_CACHE", hub / "hub"),
                                variable_or("HF_XET_CACHE", hub / "xet"), cache_folder() / "virtual",
                                work_folder() / "bytecode"};
  std::erase_if(folders, [](const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    return static_cast<bool>(error);
  });
  return folders;
}

Command wrapped(Command command, const fs::path& scratch, const fs::path& writable, bool unconfined) {
  std::vector<std::string> words{own_program("tunefork-confine"), scratch,
                                 unconfined ? "unconfined" : "confined", writable};
  for (const fs::path& folder : caches()) words.push_back(fs::absolute(folder));
  words.emplace_back("--");
  command.arguments.insert(command.arguments.begin(), words.begin(), words.end());
  return command;
}

}  // namespace

Confined::Confined(Command command, const fs::path& writable, bool unconfined)
    : scratch_(jobs_folder()), process_(wrapped(std::move(command), scratch_.path(), writable, unconfined)) {}

bool Confined::is_in_background() const {
  std::error_code error;
  return fs::file_size(scratch_.path() / "exited", error) == 1;
}

std::optional<int> Confined::wait(std::chrono::milliseconds patience) {
  const std::optional<int> status = process_.wait(patience);
  if (status && fs::exists(scratch_.path() / "refused")) {
    throw CannotJudge(fmt::format(
        "this machine does not let tunefork keep the program's writes from your files ({}), so the program "
        "was not "
        "started. Allow user namespaces, or pass --unconfined to run it on your files as they are",
        read_file(scratch_.path() / "refused")));
  }
  return status;
}

}  // namespace tunefork::audit
