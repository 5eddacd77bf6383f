// What this process may use of its machine. A container's limits count.
#pragma once

namespace tunefork {

int cores();

// In bytes.
double available_memory();

}  // namespace tunefork
