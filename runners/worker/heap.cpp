#include "runners/worker/heap.h"

#include <sys/mman.h>

#include <fstream>
#include <sstream>
#include <string>

namespace tunefork {

void fill_gaps(void* (*allocate)(std::size_t)) {
  constexpr std::size_t size_step = 16;
  constexpr std::size_t largest_small_object = 512;
  constexpr std::size_t bytes_of_each_size = 256 << 10;
  for (std::size_t size = size_step; size <= largest_small_object; size += size_step) {
    for (std::size_t filled = 0; filled < bytes_of_each_size; filled += size) allocate(size);
  }
}

void use_huge_pages() {
  constexpr int collapse = 25;  // MADV_COLLAPSE, of Linux 6.1
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* start = nullptr;
    void* end = nullptr;
    char dash = 0;
    std::string rights;
    std::string offset;
    std::string device;
    std::string inode;
    std::istringstream(line) >> start >> dash >> end >> rights >> offset >> device >> inode;
    if (rights == "rw-p" && inode == "0")
      madvise(start, static_cast<char*>(end) - static_cast<char*>(start), collapse);
  }
}

}  // namespace tunefork
