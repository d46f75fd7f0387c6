#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "domain/report.h"
#include "hash/kernel.h"
#include "operations/call.h"
#include "operations/runtime.h"
#include "stores/catalogue.h"

namespace blobcheck::operations {

struct ReadOptions {
  bool quick = false;
  std::optional<std::chrono::nanoseconds> max_age;
  bool from_disk = false;
  bool needs_actual_digest = true;
  std::uint64_t rate_limit = 0;          // 0 is none.
  std::size_t jobs = 0;                  // 0 is as many as the process may use.
  const hash::Kernel* kernel = nullptr;  // Null is the fastest.
};

struct CheckRequest {
  stores::Selection stores;
  std::vector<std::string> models;  // As typed. None means all.
  std::optional<Shard> shard;
  ReadOptions reading;
  bool quarantine = false;
  bool is_unattended = false;      // Then `quarantine` leaves licences, and what a user restored.
  bool is_read_by_others = false;  // Advised commands then say as whom to run.
  bool must_load = false;
  bool ignores_absent = false;
  std::string host;  // For the report, in place of this machine's name.
  // The client's own options that an advised blobcheck command must repeat.
  std::vector<std::string> repeated_options;
};

// Throws BadRequest for a model that no store has.
Report check(const Runtime& runtime, const CheckRequest& request, const Call& call = {});

}  // namespace blobcheck::operations
