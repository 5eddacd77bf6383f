// tunefork-benchmark speed [FRESH]   100 cases in tunefork, bare, and FRESH of them with a torchrun each
// tunefork-benchmark scale           time and memory at ten times the cases, and ten times the steps
#include <fmt/format.h>
#include <sys/resource.h>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "benchmarks/workload.h"

namespace tunefork {
namespace {

void compare_ways(std::size_t fresh) {
  const std::vector<Case> cases = two_rank_cases(100);
  if (fresh < 1 || fresh > cases.size()) throw BadInput("FRESH must be from 1 to 100");
  seconds_in_tunefork({cases.front()});  // installs the stack, and brings its files into memory
  const double ours = seconds_in_tunefork(cases);
  fmt::print("(a) tunefork: {:.1f} s\n", ours);
  const double warm = seconds_bare(cases);
  fmt::print("(c) bare, in one warm pair of processes: {:.1f} s; tunefork takes {:.2f} times that\n", warm,
             ours / warm);
  double cold = 0;
  for (std::size_t i = 0; i < fresh; ++i) cold += seconds_bare({cases[i * cases.size() / fresh]});
  cold *= static_cast<double>(cases.size()) / static_cast<double>(fresh);
  fmt::print("(b) a fresh torchrun each, from {} of them: {:.1f} s; tunefork is {:.1f} times as fast\n",
             fresh, cold, cold / ours);
}

void measure(const std::string& what, int count) {
  const double seconds =
      seconds_in_tunefork(what == "cases" ? two_rank_cases(count) : std::vector{long_case(count)});
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} {}: {:.1f} s, and the runner's peak is {} MiB\n", count, what, seconds,
             usage.ru_maxrss / 1024);
}

// Each in a process of its own, which has its own peak.
void scale() {
  for (const auto& [what, count] :
       {std::pair{"cases", "50"}, {"cases", "500"}, {"steps", "50"}, {"steps", "500"}}) {
    const Finished ran = run_program({{own_program("tunefork-benchmark"), what, count}});
    if (ran.status != 0) throw CannotJudge(ran.output);
    fmt::print("{}", ran.output);
  }
}

}  // namespace
}  // namespace tunefork

int main(int count, char** arguments) try {
  using namespace tunefork;
  start_reaper();
  const std::string verb = count > 1 ? arguments[1] : "";
  if (verb == "speed") {
    compare_ways(count > 2 ? std::stoi(arguments[2]) : 100);
  } else if (verb == "scale") {
    scale();
  } else if ((verb == "cases" || verb == "steps") && count == 3) {
    measure(verb, std::stoi(arguments[2]));
  } else {
    throw BadInput("usage: tunefork-benchmark speed [FRESH] | scale | cases N | steps N");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
