#include "stacks/pins.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "records/results.h"
#include "stacks/request.h"

namespace tunefork {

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
