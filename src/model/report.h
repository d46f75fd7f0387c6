#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/advice.h"
#include "model/finding.h"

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
  std::uint64_t sound_blobs = 0;  // Verified or unchanged in this report.
};

struct StoreReport {
  std::string host;
  std::string path;
  std::string kind;
  BlobCounts blobs;
  std::uint64_t bytes_read = 0;
  std::optional<std::uint64_t> bytes_fetched;
  // When the stalest of the unchanged blobs was verified, in seconds since 1970.
  std::optional<std::int64_t> unchanged_since;
  std::vector<ModelReport> models;
  std::vector<Finding> findings;
  std::vector<Advice> advice;
  std::vector<std::string> notes;  // What the user should know, with no command to run.

  [[nodiscard]] bool has_open(Severity severity) const;
  [[nodiscard]] Verdict verdict() const;
  // Sets each model's status from the findings and from how many of its blobs were sound.
  void grade_models();
};

// Part `index` of `count`, counted from 0.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  [[nodiscard]] bool holds(const Digest& digest) const;
  bool operator==(const Shard&) const = default;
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

  [[nodiscard]] bool complete() const;
  [[nodiscard]] Verdict verdict() const;
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(ModelStatus status);

}  // namespace blobcheck
