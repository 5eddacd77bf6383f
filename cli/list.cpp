#include <cstdio>

#include "cli/verbs.h"
#include "suites/case.h"

namespace tunefork {

int list_verb(const Selection& selection) {
  for (const Case& entry : select_cases(profile_named(selection.profile), selection.cases))
    std::puts(entry.id.c_str());
  return 0;
}

}  // namespace tunefork
