#include "engine/kit/traces.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/sha256.h"
#include "runners/ranks/endings.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr int traces_schema = 1;
constexpr std::streamsize checksum_bytes = 64;

// A line of JSON, the bytes of each rank of each job that it lists, and the SHA-256 of all that.
class TraceFile {
 public:
  // An empty `recording` accepts any.
  TraceFile(const fs::path& folder, const std::string& name, const std::string& kit,
            const std::string& recording)
      : name_(name + ".trace") {
    const fs::path path = folder / name_;
    if (!fs::is_regular_file(path))
      fail("is missing; run record.py again, which continues, and copy all of its folder");
    file_.open(path, std::ios::binary);
    if (!file_) fail("cannot be read");
    std::string checksum(checksum_bytes, '\0');
    if (!file_.seekg(-checksum_bytes, std::ios::end).read(checksum.data(), checksum_bytes) ||
        checksum != file_sha256(path, fs::file_size(path) - checksum_bytes)) {
      fail("is cut short or changed; copy it again, or run record.py again, which replaces it");
    }
    std::string line;
    std::getline(file_.seekg(0), line);
    header_ = json::parse(line, nullptr, false);
    if (!header_.is_object() || header_["schema"] != traces_schema)
      fail("is of a schema that this release does not read");
    if (header_["kit"] != kit) fail("was recorded from another kit");
    if (!recording.empty() && header_["recording"] != recording)
      fail("belongs to another recording than machine.trace");
  }

  // What `reading` makes of the header.
  auto read(const auto& reading) try {
    return reading(std::as_const(header_));
  } catch (const std::logic_error& error) {
    fail(std::string("is not as record.py writes it: ") + error.what());
  } catch (const json::exception& error) {
    fail(std::string("is not as record.py writes it: ") + error.what());
  }

  // By name. Call it once, inside read().
  std::map<std::string, RecordedJob> jobs() {
    std::map<std::string, RecordedJob> jobs;
    for (const json& job : header_.at("jobs")) {
      Trace trace;
      for (const json& rank : job.at("ranks")) trace.ranks.push_back(next_rank(rank));
      std::vector<int> order = job.at("order");
      for (const int rank : order) std::ignore = trace.ranks.at(rank);
      if (order.size() != trace.ranks.size() || order.empty()) fail("lacks the end of a rank");
      trace.first_failure = first_failure(trace.ranks, order);
      jobs[job.at("name")] = {std::move(trace), job.at("seconds")};
    }
    return jobs;
  }

  [[noreturn]] void fail(const std::string& how) const {
    throw CannotJudge(fmt::format("{} {}", name_, how));
  }

 private:
  RankTrace next_rank(const json& rank) {
    const Mailbox mail{std::make_shared<Spool>(jobs_folder()), rank.at("status"), rank.at("log")};
    std::string piece;
    for (std::size_t left = rank.at("bytes"); left > 0; left -= piece.size()) {
      piece.resize(std::min<std::size_t>(left, 1 << 20));
      if (!file_.read(piece.data(), std::ssize(piece))) fail("holds less than it lists");
      mail.trace->append(piece);
    }
    const std::string stopped_as = rank.at("stopped_as");
    if (stopped_as.empty()) return trace_of(mail, std::nullopt);
    return trace_of(mail, stopped_as == "hung" ? Ending::hung : Ending::stopped);
  }

  std::string name_;
  std::ifstream file_;
  json header_;
};

RecordedMachine read_machine(const json& header) {
  const json& stack = header.at("stack");
  RecordedMachine machine{.packages = stack.at("packages"),
                          .sources = stack.at("sources"),
                          .plugin = stack.at("plugin"),
                          .site = {.has_compiler = header.at("compiler"),
                                   .rocm = header.at("rocm"),
                                   .memory = header.at("memory"),
                                   .disk = header.at("disk"),
                                   .is_recording = true},
                          .topology = header.at("topology"),
                          .gpu_fault = header.at("gpu_fault")};
  if (machine.packages.contains("torch")) machine.site.torch = machine.packages.at("torch");
  for (const json& gpu : header.at("gpus")) {
    machine.site.gpus.push_back({.name = gpu.at("name"),
                                 .driver = header.at("driver"),
                                 .bytes = gpu.at("bytes"),
                                 .capability = gpu.at("capability")});
  }
  return machine;
}

Sharing sharing_named(const std::string& text) {
  for (const Sharing sharing : {Sharing::none, Sharing::nccl, Sharing::gloo}) {
    if (name(sharing) == text) return sharing;
  }
  throw std::invalid_argument("no way to share a GPU is called " + text);
}

}  // namespace

Traces::Traces(fs::path folder, std::string kit_id) : folder_(std::move(folder)), kit_id_(std::move(kit_id)) {
  TraceFile(folder_, "machine", kit_id_, "").read([&](const json& header) {
    id_ = header.at("recording");
    machine_ = read_machine(header);
  });
}

bool Traces::has_greeting(Devices devices) const { return has_group("stack-" + name(devices)); }

std::string Traces::greeting(Devices devices) const {
  return TraceFile(folder_, "stack-" + name(devices), kit_id_, id_).read([](const json& header) {
    std::string greeting = header.at("greeting");
    if (greeting.empty()) blame_start(header.at("output"));
    return greeting;
  });
}

std::map<std::string, RecordedJob> Traces::gpu_checks() const {
  TraceFile file(folder_, "gpus", kit_id_, id_);
  return file.read([&](const json&) { return file.jobs(); });
}

bool Traces::has_group(const std::string& name) const { return fs::exists(folder_ / (name + ".trace")); }

std::map<std::string, RecordedCase> Traces::group(const std::string& name) const {
  TraceFile file(folder_, name, kit_id_, id_);
  return file.read([&](const json& header) {
    if (header.at("group") != name) file.fail("holds the traces of other cases");
    const std::map<std::string, RecordedJob> jobs = file.jobs();
    std::map<std::string, RecordedCase> cases;
    for (const json& written : header.at("cases")) {
      RecordedCase& recorded =
          cases[written.at("id")] = {written.at("place"), sharing_named(written.at("sharing"))};
      for (const auto& [role, job] : written.at("jobs").items()) recorded.jobs[role] = jobs.at(job);
    }
    return cases;
  });
}

}  // namespace tunefork
