// Makes a process that has imported the stack cheaper to fork. A child copies each page that it writes to.
#pragma once

#include <cstddef>

namespace tunefork {

// Uses up the gaps that the imports left in CPython's allocator, so that a child's objects lie close
// together.
void fill_gaps(void* (*allocate)(std::size_t));

// Asks for huge pages under all large private memory, which a fork maps and an exit frees in one step each. A
// kernel that has none refuses, and nothing changes.
void use_huge_pages();

}  // namespace tunefork
