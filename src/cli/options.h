#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "operations/check.h"
#include "operations/protect.h"
#include "operations/quarantine.h"
#include "operations/repair.h"
#include "operations/seal.h"
#include "report/quarantine_text.h"

// What a command line asks for: one struct for each command.
namespace blobcheck::cli {

constexpr int kExitUsage = 2;
constexpr int kExitIncomplete = 3;

// The command line is wrong.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct OutputOptions {
  std::string format = "text";
  std::vector<Path> report_files;
  bool quiet = false;
};

// What goes into an operation's Runtime and Call, and not into its request.
struct RunOptions {
  std::optional<std::chrono::nanoseconds> deadline;
  std::string state_dir;
  bool no_state = false;
};

struct CheckCommand {
  operations::CheckRequest request;
  RunOptions run;
  OutputOptions output;
};

struct RepairCommand {
  operations::RepairRequest request;
  RunOptions run;
  OutputOptions output;
};

struct ProtectCommand {
  operations::ProtectRequest request;
  RunOptions run;
  OutputOptions output;
};

struct PrestartCommand {
  CheckCommand check;
  bool repairs = false;
  repair::RepairOptions repair;
  bool strict = false;
};

struct WatchCommand {
  CheckCommand check;
  bool repairs = false;
  repair::RepairOptions repair;
  bool protects = false;
  repair::ProtectOptions protect;
  bool guards = false;
  bool strict = false;
};

struct QuarantineCommand {
  report::QuarantineVerb verb = report::QuarantineVerb::list;
  std::optional<Path> store_or_digest;  // The first word, which is not in `request` yet.
  operations::QuarantineRequest request;
  bool yes = false;
};

struct SealCommand {
  operations::SealRequest request;
  RunOptions run;
  bool quiet = false;
};

struct MergeCommand {
  std::vector<Path> reports;
  OutputOptions output;
};

struct SelftestCommand {
  std::optional<Path> directory;
  operations::ReadOptions reading;
};

using Command =
    std::variant<CheckCommand, RepairCommand, ProtectCommand, PrestartCommand, WatchCommand,
                 QuarantineCommand, SealCommand, MergeCommand, SelftestCommand>;

}  // namespace blobcheck::cli
