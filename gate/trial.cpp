#include "gate/trial.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace tunefork {

std::string unjudged(const StackResult& result) {
  if (result.state == StackState::not_installed) return "it does not install";
  if (result.state == StackState::not_imported) return "it does not import";
  if (!result.problem.empty()) return result.problem.substr(0, result.problem.find('\n'));
  for (const CaseResult& entry : result.cases) {
    if (entry.verdict.outcome == Outcome::error) return entry.id + " could not be judged";
  }
  return result.cases.empty() ? "no case ran" : "";
}

std::string release_of(const std::string& package, const std::string& version) {
  std::string release = version.substr(0, version.find('+'));
  if (package == "torch") RE2::Replace(&release, R"(\.post\d+$)", "");
  if (package == "python") RE2::Replace(&release, R"(^(\d+\.\d+).*)", "\\1");
  return release;
}

std::vector<std::string> exact_pins(const std::map<std::string, std::string>& packages) {
  std::vector<std::string> pins;
  const auto pin = [&](const std::string& package) {
    if (packages.contains(package))
      pins.push_back(fmt::format("{}=={}", package, release_of(package, packages.at(package))));
  };
  pin("python");
  for (const char* package : libraries_under_test) pin(package);
  return pins;
}

}  // namespace tunefork
