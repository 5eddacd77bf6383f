#include "cli/colour.h"

#include <fmt/color.h>
#include <re2/re2.h>
#include <unistd.h>

#include "base/places.h"

namespace tunefork {

std::string coloured(std::string text, std::FILE* stream) {
  if (isatty(fileno(stream)) == 0 || !variable("NO_COLOR").empty() || variable("TERM") == "dumb") return text;
  using enum fmt::terminal_color;
  for (const auto& [labels, colour] :
       {std::pair{"PASS", green}, {"FAIL|CRASH|HANG", red}, {"ERROR|SKIP", yellow}}) {
    RE2::GlobalReplace(&text, fmt::format(R"((?m)^(\[\d+/\d+\] )?({}) )", labels),
                       "\\1" + fmt::format(fg(colour), "\\2") + " ");
  }
  return text;
}

}  // namespace tunefork
