#include "runners/nccl/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace tunefork::collectives {

SharedLibrary::SharedLibrary(std::string file)
    : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) throw std::runtime_error(fmt::format("cannot load {}", dlerror()));
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  if (void* address = dlsym(handle_, name)) return {address};
  throw std::runtime_error(fmt::format("cannot load {}: it is too old to have {}", file_, name));
}

}  // namespace tunefork::collectives
