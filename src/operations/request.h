#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "domain/report.h"
#include "hash/kernel.h"
#include "origin/options.h"
#include "repair/options.h"
#include "stores/catalogue.h"

namespace blobcheck::operations {

struct ReadOptions {
  bool quick = false;
  std::optional<std::chrono::nanoseconds> max_age;
  bool from_disk = false;
  bool needs_actual_digest = true;
  bool prepares_patches = false;
  std::uint64_t rate_limit = 0;          // 0 is none.
  std::size_t jobs = 0;                  // 0 is as many as the process may use.
  const hash::Kernel* kernel = nullptr;  // Null is the fastest.
};

// What check, repair, protect and watch are asked to do.
struct Request {
  stores::Selection stores;
  std::vector<std::string> models;  // As typed. None means all.
  std::optional<Shard> shard;
  ReadOptions reading;
  bool quarantine = false;         // Moves aside what is damaged and was not repaired.
  bool is_unattended = false;      // Then `quarantine` leaves licences, and what a user restored.
  bool is_read_by_others = false;  // Advised commands then say as whom to run.
  bool must_load = false;
  bool ignores_absent = false;
  std::string host;  // For the report, instead of this machine's name.

  // Only a watch needs to be told these: `repair`, `protect` and `seal` imply their own.
  bool repairs = false;
  bool protects = false;
  bool seals = false;
  repair::RepairOptions repair;
  repair::ProtectOptions protect;
  origin::Options publishers;

  // The client's own options that every advised blobcheck command must repeat, and those that only
  // an advised repair must.
  std::vector<std::string> repeated_options;
  std::vector<std::string> repeated_repair_options;
  std::vector<std::string>
      repeated_publisher_options;  // Among those, what `check` and `seal` take.
};

// Takes a value of --from: a path or a URL. Throws Failure for a URL that cannot work.
void add_repair_source(Request& request, const std::string& source);
// Without its login and its query. Nothing for a path.
std::optional<std::string> printable_url(const std::string& source);

}  // namespace blobcheck::operations
