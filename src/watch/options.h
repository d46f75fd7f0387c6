#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "advice/advice.h"
#include "domain/event.h"
#include "domain/seal.h"
#include "engine/settings.h"
#include "repair/options.h"
#include "verify/scope.h"

namespace blobcheck::watch {

struct GuardOptions {
  std::chrono::nanoseconds deadline = std::chrono::minutes(2);  // For each open.
  bool is_strict = false;  // An open that gets no verdict fails.
};

// Seals these files, by their paths in that directory. Nothing if it lies in a store that has
// digests of its own. Throws Failure and Stopped.
using SealFiles = std::function<std::optional<SealReport>(
    const Path& directory, const std::set<std::string>& files, const engine::Context& context)>;

constexpr std::chrono::days kDefaultScrubTime{7};

struct Options {
  engine::Settings reading;
  // Each blob is read from the disk once in this time.
  std::chrono::nanoseconds scrub_time = kDefaultScrubTime;
  std::uint64_t rate_limit = 0;
  verify::Scope scope;
  std::optional<repair::RepairOptions> repair;
  bool quarantine = false;
  std::optional<repair::ProtectOptions> protect;
  SealFiles seal;  // Unset without --seal.
  std::optional<GuardOptions> guard;
  advice::Invocation invocation;
  bool keeps_history = false;     // It needs a state directory.
  bool covers_its_paths = false;  // No option leaves out a store or a model in them.

  // May be unset. It is called on another thread, one call at a time, and returns what failed.
  std::function<std::vector<std::string>(Report)> keep_report;

  // Those of --from and --to. A repair's sources include the second.
  [[nodiscard]] std::vector<Path> backup_directories() const {
    if (repair) {
      return repair->from;
    }
    return protect && protect->to ? std::vector{*protect->to} : std::vector<Path>();
  }
};

// It is called on the thread that runs the watch, and must not block.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_event(const Event& event) = 0;
  // Several times a second, for as long as neither the loop nor the guard hangs.
  virtual void on_pulse() {}
};

}  // namespace blobcheck::watch
