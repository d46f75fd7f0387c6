#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "domain/event.h"
#include "domain/report.h"

// Wording that the formats for people share. Nothing here is escaped yet.
namespace blobcheck::report {

template <typename Choice>
Choice by_verdict(Verdict verdict, Choice damaged, Choice incomplete, Choice clean) {
  if (verdict == Verdict::clean) {
    return clean;
  }
  return verdict == Verdict::damaged ? damaged : incomplete;
}

// A report's stores, added up.
struct Overview {
  explicit Overview(const Report& report);

  // "ubuntu", or "ubuntu[3fa2c81d09be]" if several machines have that name.
  [[nodiscard]] std::string host_label(const std::string& host, const std::string& machine) const;
  // The store's path, after its host's label if there are several machines.
  [[nodiscard]] std::string location_of(const StoreReport& store) const;

  BlobCounts blobs;
  std::uint64_t bytes_read = 0;
  std::vector<std::string> damaged_models;  // Sorted, each name once.
  bool many_hosts = false;                  // Or several machines with one name.
  std::set<std::string> shared_host_names;
};

// One clause for the whole report: "2 of 40 stores are damaged".
std::string report_headline(const Report& report);

// "1 of 4 models is damaged", "no damage in 4 models".
std::string headline(const StoreReport& store);

// "12 verified now, 3 unchanged since 2026-12-25T03:00:00Z, 1 damaged".
std::string blob_summary(const StoreReport& store);

// "damaged tensors: a, b", or nothing.
std::string damaged_tensors(const Finding& finding);

// What the file is to its model: "weights", "model.safetensors at 32d332d", "manifest".
std::string part_name(const Finding& finding);

// "shard 0/3; only llama3.2:3b", or nothing if a whole store was checked.
std::string scope_of(const Report& report);
// The same for one of its stores. In a merged report, each has a scope of its own.
std::string scope_of(const StoreReport& store, const Report& report);

// "model.safetensors at <commit>".
std::string full_name(const FileName& file);

// The store's notes, and what only its fields say about a store in a merged report.
std::vector<std::string> notes_of(const StoreReport& store, const Report& report);

// What was done about the finding, or why nothing was. Empty if nothing was tried.
std::string actions_text(const Finding& finding);

// "the damaged file was moved to", to be followed by `quarantined_to`.
std::string quarantine_lead(const Finding& finding);

std::uint64_t count_suspects(const StoreReport& store);
// The lowest comes first in a report.
int urgency_of(const StoreReport& store);
// Whether it says no more than that a file has no digest.
bool only_lacks_digest(const Finding& finding);

// Whether it is a notice about a whole store that the run did not check.
bool is_skipped_store(const Finding& finding);

std::string_view name_of(Event::Kind kind);

}  // namespace blobcheck::report
