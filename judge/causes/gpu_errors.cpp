#include "judge/causes/gpu_errors.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/errors.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

std::string line_with(const RE2& pattern, const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (RE2::PartialMatch(line, pattern)) return line.substr(line.find_first_not_of(' '));
  }
  return "";
}

// The rank's exception, and its log where that may hold the cause. Libraries probe for GPUs and carry on, so
// their warnings are left out.
std::string last_words(const RankTrace& rank) {
  static const RE2 of_a_gpu(
      R"((?i)\b(CUDA|HIP)( \w+)? (error|failure)|Triton Error|NCCL|_STATUS_|cudaError)");
  static const RE2 harmless(R"((?m)^.*(Warning: |\bWARNING\b|NCCL INFO).*$)");
  if (rank.ending == Ending::finished) return "";
  const bool raised = rank.ending == Ending::raised || rank.ending == Ending::broken;
  if (raised && !RE2::PartialMatch(rank.exception, of_a_gpu)) return rank.exception;
  std::string log = rank.log;
  RE2::GlobalReplace(&log, harmless, "");
  return rank.exception + "\n" + log;
}

// Empty if no kernel's assertion failed.
std::string failed_assertion(const RankTrace& rank) {
  static const RE2 assertion(R"((?:thread: \[[\d,]+\] A|Device-side a)ssertion (`.*[`']) failed)");
  const std::string text = last_words(rank);
  if (std::string condition; RE2::PartialMatch(text, assertion, &condition))
    return fmt::format("device-side assert triggered: {} failed in a kernel", condition);
  return text.find("device-side assert triggered") == std::string::npos ? "" : "device-side assert triggered";
}

struct Symptom {
  const char* what;
  RE2 says;
};

// In the words of cudaGetErrorString, hipGetErrorString, rocBLAS, NCCL, torch and strerror.
std::optional<MachineFault> broken_part(int index, const std::string& text) {
  static const Symptom symptoms[]{
      {"the stack was built for another GPU or a newer driver",
       "no kernel image is available|kernel image is invalid|invalid device function|hipErrorNoBinaryForGpu|"
       "PTX was compiled with an unsupported toolchain|PTX JIT compil(er library not found|ation was "
       "disabled)|"
       "(CUBLAS|CUDNN)_STATUS_(NOT_SUPPORTED_)?ARCH_MISMATCH|rocBLAS error: Cannot read"},
      {"the GPU's driver is missing, too old or broken",
       "driver version is insufficient|NVIDIA driver on your system is too old|Found no NVIDIA driver|"
       "CUDA driver is a stub library|not supported in the installed CUDA driver|system not yet initialized|"
       "unsupported display driver / cuda driver combination|forward compatibility was attempted|"
       "Driver/library version mismatch|CUDA driver initialization failed|CUDA (error: )?unknown error|"
       R"(nvmlInit\w*\(\) failed|NVML_SUCCESS == .*nvmlInit|valid Grid license)"},
      {"the GPU is absent, or reserved for another process",
       "no (CUDA|ROCm)-capable device is detected|No (CUDA|HIP) GPUs are available|busy or unavailable|"
       "exclusive-thread device already in use|MPS (client|server)"},
      {"the GPU or a link between GPUs is faulty",
       "(?i)uncorrectable (ECC|NVLink) error|fallen off the bus|GPU is lost|GPU requires reset|"
       "Failed to bind NVLink SHARP|P2P is disabled between NVLINK connected|"
       "peer access is not supported between|peer mapping resources exhausted"},
      {"/dev/shm is full or cannot be written",
       "Error while creating shared memory segment|failed to (extend /dev/shm|create shared memory file)|"
       "(insufficient|out of) shared memory( \\(shm\\)|\\. Please try to raise)"},
      {"a disk or a network file system fails",
       "Input/output error|Stale file handle|Read-only file system|Structure needs cleaning"},
      {"the machine allows no more threads, processes or open files",
       "can't start new thread|Thread creation failed|pthread_create failed|Too many open files in system"},
      {"NCCL finds no network that works",
       "no socket interface found|No usable listening interface|NET/IB.* async fatal event"}};
  for (const auto& [what, says] : symptoms) {
    if (RE2::PartialMatch(text, says)) return MachineFault{index, what, line_with(says, text)};
  }
  return std::nullopt;
}

// The size in torch's message that `around` has in place of {}.
std::optional<double> bytes_in(const std::string& text, const char* around) {
  double number = 0;
  std::string prefix;
  if (!RE2::PartialMatch(text, fmt::format(fmt::runtime(around), R"(([\d.]+) (?:([KMG])iB|bytes))"), &number,
                         &prefix))
    return std::nullopt;
  return prefix.empty() ? number : number * std::pow(1024, std::string_view(" KMG").find(prefix));
}

// The line that shows that the job would have fitted an empty GPU.
std::string memory_taken(const Job& job, const std::string& text) {
  constexpr double share_for_torch = 0.75;  // the rest is ample for CUDA's context and NCCL's buffers
  const auto asked = bytes_in(text, "Tried to allocate {}");
  const auto total = bytes_in(text, "total capaci?ty of {}");
  const auto free = bytes_in(text, "{} is free");
  const auto held = bytes_in(text, "{} is allocated by PyTorch");
  if (asked && total && free && held) {
    const double needed = *asked + *held + bytes_in(text, "{} is reserved by PyTorch").value_or(0);
    const bool taken = needed < share_for_torch * *total && *free < *asked + 0.01 * *total;
    return taken ? line_with("Tried to allocate", text) : "";
  }
  // These give no figures. They come as a context or a library starts, outside torch's allocator.
  static const RE2 no_room(
      R"((CUDA|HIP) error: out of memory|Cuda failure (\d+ )?'out of memory'|CUBLAS_STATUS_ALLOC_FAILED)");
  return job.shape.id.empty() || job.shape.size == Size::tiny ? line_with(no_room, text) : "";
}

// A rank that ends early, as a library's defect can make it, breaks the others' connections too.
std::string network_failure(const Trace& trace, const RankTrace& rank) {
  static const RE2 system_error("ncclSystemError|unhandled system error");
  static const RE2 connection(
      "ncclRemoteError|remote process exited|Connection (closed|reset|refused)|Broken pipe|NET/IB.*Got "
      "completion");
  const auto is_running = [](const RankTrace& one) {
    return one.ending == Ending::hung || one.ending == Ending::stopped;
  };
  const auto is_cut_off = [&](const RankTrace& one) {
    const std::string text = last_words(one);
    return RE2::PartialMatch(text, "(?i)nccl") && RE2::PartialMatch(text, connection);
  };
  if (is_running(rank)) return "";
  if (!is_cut_off(rank)) return line_with(system_error, last_words(rank));
  const bool none_left = std::ranges::all_of(
      trace.ranks, [&](const RankTrace& one) { return is_running(one) || is_cut_off(one); });
  return none_left ? line_with(connection, last_words(rank)) : "";
}

}  // namespace

std::string error_of(const RankTrace& rank) {
  if (const std::string assertion = failed_assertion(rank); !assertion.empty()) return assertion;
  static const RE2 thrown(R"(terminate called [^\n]*\n *what\(\): *(?:\[[^\n]*?exception: )?([^\n]+))");
  std::string what;
  return rank.ending == Ending::died && RE2::PartialMatch(rank.log, thrown, &what) ? what : rank.exception;
}

bool ended_by_watchdog(const RankTrace& rank) {
  static const RE2 timed_out(
      "Watchdog caught collective operation timeout|watchdog got stuck for|[Dd]ump signal due to a "
      "collective timeout");
  return failed_assertion(rank).empty() && RE2::PartialMatch(last_words(rank), timed_out);
}

std::optional<MachineFault> machine_fault_in(const Job& job, const Trace& trace) {
  if (is_finished(trace)) return std::nullopt;
  for (int index = 0; index < std::ssize(trace.ranks); ++index) {
    const RankTrace& rank = trace.ranks[index];
    const std::string text = last_words(rank);
    if (auto fault = broken_part(index, text)) return fault;
    // After a failed assertion, any later call may fail in any way.
    if (!failed_assertion(rank).empty()) continue;
    if (is_about_a_full_disk(text)) return MachineFault{index, "a disk is full", error_of(rank)};
    if (std::string line = memory_taken(job, text); !line.empty())
      return MachineFault{index, "other processes have taken the GPU's memory", line};
    if (index != first_failure_of(trace)) continue;
    if (std::string line = network_failure(trace, rank); !line.empty())
      return MachineFault{index, "NCCL cannot use the network or the shared memory", line};
  }
  return std::nullopt;
}

}  // namespace tunefork
