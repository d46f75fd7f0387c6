#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "domain/report.h"

namespace blobcheck::cli {

constexpr int kExitUsage = 2;
constexpr int kExitIncomplete = 3;

// The command line is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Command : std::uint8_t {
  check,
  repair,
  prestart,
  merge,
  selftest,
  quarantine_list,
  quarantine_restore,
  quarantine_purge,
};

struct Options {
  Command command = Command::check;
  std::vector<std::string> stores;
  bool all = false;
  std::string kind;
  std::vector<std::string> models;
  bool quarantine = false;

  std::optional<Shard> shard;

  std::string format = "text";
  std::vector<std::string> report_files;
  bool quiet = false;
  std::string host;

  bool quick = false;
  std::optional<std::chrono::nanoseconds> max_age;
  bool from_disk = false;
  std::optional<std::chrono::nanoseconds> deadline;
  std::uint64_t rate_limit = 0;  // 0 is none.
  std::size_t jobs = 0;          // 0 is as many as the process may use.
  std::string kernel;
  std::string state_dir;
  bool no_state = false;

  std::vector<std::string> from;
  bool offline = false;
  bool insecure = false;
  bool dry_run = false;
  std::optional<std::chrono::nanoseconds> stall_timeout;

  bool strict = false;
  std::vector<std::string> reports_to_merge;
  std::vector<std::string> digests;
  bool yes = false;
};

}  // namespace blobcheck::cli
