// One field of a Job, as job files store it.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "base/enums.h"
#include "records/job.h"

namespace tunefork {

struct JobField {
  nlohmann::json::json_pointer key;
  std::function<nlohmann::json(const Job&)> get;
  // Throws BadInput or a json::exception for a value of another type.
  std::function<void(Job&, const nlohmann::json&)> set;
};

template <class Enum>
  requires std::is_enum_v<Enum>
std::string stored_name(Enum value) {
  return std::string(magic_enum::enum_name(value));
}
inline std::string stored_name(Devices devices) { return name(devices); }

}  // namespace tunefork

// Every enum of a job is stored by its name.
template <class Enum>
  requires requires(Enum value) { stored_name(value); }  // which only the enums of tunefork find
struct nlohmann::adl_serializer<Enum> {
  static void to_json(json& written, Enum value) { written = tunefork::stored_name(value); }
  static void from_json(const json& written, Enum& value) {
    for (const Enum known : tunefork::every<Enum>()) {
      value = known;
      if (written == tunefork::stored_name(known)) return;
    }
    throw tunefork::BadInput(written.dump() + " is no value that this release knows");
  }
};

// The library writes an optional, and does not read one.
template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  template <class Json>
  static void to_json(Json& written, const std::optional<Value>& value) {
    written = value ? Json(*value) : Json();
  }
  template <class Json>
  static void from_json(const Json& written, std::optional<Value>& value) {
    value = written.is_null() ? std::nullopt : std::optional(written.template get<Value>());
  }
};

namespace tunefork {

template <class Value>
JobField stored_as(const std::string& key, Value& (*member)(Job&)) {
  return {nlohmann::json::json_pointer("/" + key),
          [member](const Job& job) { return nlohmann::json(member(const_cast<Job&>(job))); },
          [member](Job& job, const nlohmann::json& value) { member(job) = value.get<Value>(); }};
}

// A pointer to a member cannot reach into a member.
#define TUNEFORK_MEMBER(path) (+[](Job& job) -> auto& { return job.path; })

}  // namespace tunefork
