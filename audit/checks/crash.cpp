#include "audit/checks/crash.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "audit/checks/checks.h"
#include "base/errors.h"
#include "judge/causes/crashes.h"
#include "judge/checks/checks.h"

namespace tunefork::audit {
namespace {

// Such as the width of a head that the program writes out.
std::optional<std::int64_t> real_size_in(const Observation& seen) {
  if (!says(seen.exception, "(?i)shape|size|dimension|out of (range|bounds)")) return std::nullopt;
  for (const std::int64_t size : seen.facts.real_sizes) {
    if (size >= 64 && RE2::PartialMatch(seen.exception, fmt::format(R"((^|\D){}(\D|$))", size))) return size;
  }
  return std::nullopt;
}

// Why the crash would not have happened outside an audit. Empty if it is the program's own.
std::string caused_by_tunefork(const Observation& seen) {
  const std::string& error = seen.exception;
  if (says(error, too_few_gpus)) return "it needs more GPUs than it was shown. Pass --gpus N";
  const std::string innermost =
      seen.traceback.substr(std::min(seen.traceback.rfind("  File \""), seen.traceback.size()));
  if (says(innermost, "^[^\n]*/tunefork_audit/") &&
      says(error, "^(Attribute|Key|Name|Import)Error|^TypeError: (_|[\\w.]*<locals>)"))
    return "tunefork's observer does not fit this call";
  if (const auto size = real_size_in(seen))
    return fmt::format(
        "it relies on the real model's size of {}, which the tiny model does not have. Read that from "
        "model.config",
        *size);
  if (says(error, "Errno (18|30|75)\\b")) return "the scratch layer cannot take one of its writes";
  if (is_about_a_full_disk(error) || says(error, "out of memory|can't allocate memory|MemoryError"))
    return "this machine ran out of room";
  if (says(error, "tunefork audit lets no")) return "tunefork kept it from writing to a server";
  if (says(error, "BFloat16|\\bHalf\\b|b?float16") && says(error, "(?i)dtype|type"))
    return "it relies on half precision, and tunefork runs it in fp32";
  if (says(error, "No such file.*[.](safetensors|bin|pth?)\\b") && says(error, "snapshots/|[.]tiny\\d"))
    return "it reads the model's weights by itself, and tunefork fetches none";
  const bool lacks_gpu =
      says(error,
           "virtual GPUs lack|not compiled with CUDA|(?i)nvcc|CUDA_HOME|libcuda|No CUDA GPUs|NVIDIA "
           "driver|active drivers") ||
      says(last_lines(seen.traceback, 12), "/(triton|flash_attn|xformers|bitsandbytes|virtual_gpus)/");
  return seen.facts.devices != "cuda" && lacks_gpu ? "it needs what only a real GPU has" : "";
}

// As much of a job as the signatures of crashes ask about.
Job job_like(const Facts& facts) {
  Job job;
  job.adapter.method = magic_enum::enum_cast<Method>(facts.method).value_or(Method::full);
  if (!facts.asks_for.empty())
    job.layout = {facts.asks_for == "fsdp" ? Strategy::fsdp1 : Strategy::zero2, facts.world};
  return job;
}

std::string fix_for(Cause cause) {
  switch (cause) {
    case Cause::labels_on_another_device:
      return "The model's loss does not move the labels to the GPU of its logits. Leave `labels` out of the "
             "model's call and compute "
             "the loss from `outputs.logits` and `labels.to(outputs.logits.device)`, as in Trainer's "
             "compute_loss, or put the head on the first GPU.";
    case Cause::unmapped_buffer:
      return "Add the module that holds the rotary embedding, such as model.rotary_emb, to the device map.";
    case Cause::tensors_on_two_devices:
      return "Move each batch, and each module that you add, to the device of the model.";
    case Cause::checkpointing_cuts_gradients:
      return "If gradient checkpointing is on, call model.enable_input_require_grads() or pass "
             "use_reentrant=False. Otherwise "
             "see that some weights train, and that the loss is not detached.";
    case Cause::labels_column_dropped:
      return "Give each batch a `labels` entry, as DataCollatorForLanguageModeling does.";
    default: break;
  }
  const Workaround workaround = workaround_for(cause);
  return workaround == Workaround::none ? "" : "Try " + setting_of(workaround) + ".";
}

std::string raising_of(const Observation& seen) {
  return fmt::format("{} raised {}: {}", who(seen), when(seen),
                     first_line(without_quoted_text(seen.exception)));
}

Fault crash_of(const Observation& seen) {
  const Facts& facts = seen.facts;
  const std::string what = raising_of(seen);
  if (facts.beyond_table) {
    return {
        Cause::id_beyond_table,
        fmt::format("A row has the id {}, and the embedding table that it is looked up in has {} rows. {}",
                    facts.beyond_table->first, facts.beyond_table->second, what),
        "After adding tokens, call model.resize_token_embeddings(len(tokenizer)). If the table is of "
        "positions, truncate the rows.",
        {"crash"}};
  }
  if (says(seen.exception, "device_map=.*distributed mode")) {
    return {Cause::strategy_not_engaged,
            fmt::format("{} never engaged, because a device map had spread the model over {} GPUs. {}",
                        facts.asks_for == "deepspeed" ? "DeepSpeed's ZeRO"
                        : facts.asks_for == "fsdp"    ? "FSDP"
                                                      : "DDP",
                        facts.gpus.size(), what),
            "Leave out device_map, and start one process for each GPU.",
            {"loading"}};
  }
  if (says(seen.exception, "Target -?\\d+ is out of bounds"))
    return {Cause::class_out_of_range,
            what,
            "Labels must be -100, or lie from 0 to one below num_labels or the size of the vocabulary.",
            {"crash"}};
  const Cause cause = cause_of_crash(
      job_like(facts), {.ending = Ending::raised, .exception = seen.exception, .traceback = seen.traceback});
  for (const auto& [key, device] : facts.device_map) {
    if (cause != Cause::tensors_on_two_devices || !says(key, "[.](weight|bias)$")) continue;
    return {Cause::parameter_in_device_map,
            fmt::format("The device map's key '{}' names a parameter, so nothing moves the inputs of its "
                        "module to device {}. {}",
                        key, device, what),
            fmt::format("Name the module in its place: '{}'.", key.substr(0, key.rfind('.'))),
            {"loading"}};
  }
  return {cause, what, fix_for(cause), {"crash"}};
}

}  // namespace

bool says(const std::string& text, const char* pattern) { return RE2::PartialMatch(text, pattern); }

std::string who(const Observation& seen) {
  return seen.facts.world > 1 ? fmt::format("Rank {}", seen.facts.rank) : "The program";
}

std::string when(const Observation& seen) {
  if (seen.steps.empty())
    return seen.passes == 0 ? "before its first backward pass had ended" : "in its first step";
  return fmt::format("after step {}", seen.steps.back().number);
}

std::string without_quoted_text(std::string message) {
  // Python puts a text that has an apostrophe in double quotes.
  RE2::GlobalReplace(&message, R"re((^|[\s(\[{=])"[^"\n]*'[^"\n]*")re", R"(\1"...")");
  RE2::GlobalReplace(&message, R"((^|[\s(\[{=])'[^'\n]*\w \w[^'\n]*')", "\\1'...'");
  return message;
}

void judge_crash(const Observation& seen, Findings& findings) {
  if (seen.end == End::not_followed) {
    findings.cannot_judge(Requirement::finishes,
                          "tunefork cannot follow the program: " + first_line(seen.exception));
  } else if (seen.end == End::died && !says(seen.traceback, "Fatal Python error")) {
    findings.cannot_judge(Requirement::finishes,
                          "a process of the program was killed, perhaps for want of memory");
  } else if (seen.end == End::died && seen.facts.devices == "virtual") {
    findings.cannot_judge(Requirement::finishes,
                          fmt::format("the program died of '{}', which the virtual GPUs may have caused",
                                      first_line(seen.traceback)));
  } else if (seen.end == End::died) {
    findings.fails(Requirement::finishes,
                   {Cause::unexplained,
                    fmt::format("{} died {}: {}", who(seen), when(seen), first_line(seen.traceback))},
                   Outcome::crash);
  } else if (const std::string reason = caused_by_tunefork(seen); !reason.empty()) {
    findings.cannot_judge(Requirement::finishes,
                          fmt::format("the program crashed because of the audit: {}. It raised {}", reason,
                                      first_line(without_quoted_text(seen.exception))));
  } else {
    Fault crash = crash_of(seen);
    if (!check_copies(seen.facts, findings) && crash.cause != Cause::strategy_not_engaged)
      crash = {Cause::copy_corrupted, raising_of(seen)};
    findings.fails(Requirement::finishes, crash, Outcome::crash);
  }
  findings.judged[Requirement::finishes].traceback = without_quoted_text(seen.traceback);
}

}  // namespace tunefork::audit
