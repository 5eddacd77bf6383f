#include <cstdio>

#include "cli/options.h"

namespace tunefork {

int list_verb(const Selection& selection) {
  for (const Case& entry : cases_of(selection)) std::puts(entry.id.c_str());
  return 0;
}

}  // namespace tunefork
