#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/path.h"
#include "domain/message.h"
#include "domain/system_error.h"

// What concerns a call as a whole, or a whole store in it.
namespace blobcheck::about_calls {

enum class Plain : std::uint8_t {
  store_is_empty,
  store_not_listed,
  store_hangs,
  out_of_memory,
  max_age_needs_quick,
  purge_needs_yes,
  purge_was_declined,
  file_system_hangs,
};

struct UnknownModel {
  std::string name;
  std::vector<std::string> stores;
  std::vector<std::string> known;
  bool operator==(const UnknownModel&) const = default;
};

struct BadSource {
  Path path;
  Message cause;  // Empty if it does not exist.
  bool operator==(const BadSource&) const = default;
};

struct DirectReadsRefused {
  Path store;
  bool operator==(const DirectReadsRefused&) const = default;
};

struct StateProblem {
  Message cause;
  bool operator==(const StateProblem&) const = default;
};

struct NoReport {
  Path path;
  std::string cause;  // As the reader of JSON gives it.
  bool operator==(const NoReport&) const = default;
};

struct ReportNotWritten {
  Path path;
  Message cause;
  bool operator==(const ReportNotWritten&) const = default;
};

struct WouldReplace {
  FileType type;
  bool operator==(const WouldReplace&) const = default;
};

struct WouldReplaceInStore {
  Path store;
  bool operator==(const WouldReplaceInStore&) const = default;
};

using Topic = std::variant<Plain, UnknownModel, BadSource, DirectReadsRefused, StateProblem,
                           NoReport, ReportNotWritten, WouldReplace, WouldReplaceInStore>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_calls
