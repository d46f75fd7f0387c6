#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <memory>
#include "domain/finding.h"
#include "domain/step.h"

namespace blobcheck {

enum class Verdict : std::uint8_t { clean, damaged, incomplete };
enum class ModelStatus : std::uint8_t { ok, damaged, unverified };

struct BlobCounts {
  std::uint64_t verified = 0;
  std::uint64_t unchanged = 0;
  std::uint64_t damaged = 0;
  std::uint64_t unverified = 0;

  BlobCounts& operator+=(const BlobCounts& other);
  [[nodiscard]] std::uint64_t total() const { return verified + unchanged + damaged + unverified; }
  bool operator==(const BlobCounts&) const = default;
};

struct ModelReport {
  std::string name;
  ModelStatus status = ModelStatus::unverified;
  std::uint64_t size = 0;
  std::uint64_t blobs = 0;
  std::uint64_t intact_blobs = 0;  // Verified or unchanged in this report.
};

// Part `index` of `count`, counted from 0.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  [[nodiscard]] bool holds(const Digest& digest) const;
  bool operator==(const Shard&) const = default;
};

struct PastEvent;
struct StoreFacts;

struct StoreReport {
  std::string host;
  std::string path;
  std::string kind;
  BlobCounts blobs;
  std::uint64_t sealed = 0;  // Verified files whose digest `seal` took from the file itself.
  std::uint64_t bytes_read = 0;
  std::optional<std::uint64_t> bytes_fetched;
  // When the stalest of the unchanged blobs was verified, in seconds since 1970.
  std::optional<std::int64_t> unchanged_since;
  std::vector<ModelReport> models;
  std::vector<Finding> findings;
  std::vector<Step> advice;
  std::vector<std::string> notes;   // What the user should know, with no command to run.
  std::vector<std::string> errors;  // They end up among the errors of the whole report.
  std::string machine;  // Tells machines with one host name apart. Empty if it is not known.
  bool direct_reads_were_refused = false;  // So --from-disk may have read a cache.

  std::shared_ptr<const StoreFacts> facts;  // For the history. May be null.

  // In a merged report, or where the store was named by the path of one model.
  std::vector<std::string> only_models;

  // Only in a merged report, whose stores come from different runs.
  std::optional<std::int64_t> started;
  bool undated = false;             // It may have started later than `started`.
  std::vector<StoreReport> shards;  // What it was joined from.
  Shard shard;                      // Of one of `shards`.

  [[nodiscard]] bool has_open(Severity severity) const;
  [[nodiscard]] Verdict verdict() const;
  // Sets each model's status from the findings and from how many of its blobs were intact.
  void grade_models();
};

// What a merged report remembers of the reports on a part of a store that later ones replaced.
struct ReplacedPart {
  std::string host;
  std::string machine;
  std::string path;
  std::vector<std::string> only_models;
  Shard shard;
  std::vector<std::string> damaged_paths;
  std::optional<std::int64_t> damage_seen;  // When the last of them that found damage started.
};

struct Report {
  std::string version;
  std::string kernel;
  std::int64_t started = 0;  // Seconds since 1970.
  double seconds = 0;
  std::optional<Shard> shard;
  std::vector<std::string> only_models;
  std::vector<StoreReport> stores;
  std::vector<std::string> warnings;  // These change no verdict.
  std::vector<std::string> errors;    // These rule out `clean`.
  std::vector<ReplacedPart> replaced;
  std::shared_ptr<const std::vector<PastEvent>> history;  // Only a watch's. Oldest first.

  [[nodiscard]] bool complete() const;
  [[nodiscard]] Verdict verdict() const;
};

// Says only that nothing of the store was checked, and why.
StoreReport unchecked_store(const Path& root, const std::string& why);

std::string_view name_of(Verdict verdict);
std::string_view name_of(ModelStatus status);

}  // namespace blobcheck
