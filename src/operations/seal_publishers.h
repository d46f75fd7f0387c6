#pragma once

#include <optional>

#include "operations/seal_judge.h"
#include "origin/identifier.h"
#include "state/file_records.h"

namespace blobcheck::operations {

// What `seal --online` adds: a file gets its publisher's digest, and a record of its origin.
class PublisherSealer {
 public:
  // It adds to `report` and `records`.
  PublisherSealer(const Inventory& inventory, const origin::Options& options, bool updates,
                  engine::Engine& engine, SealReport& report, state::FileRecords& records)
      : inventory_(inventory),
        updates_(updates),
        context_(engine.context()),
        identifier_(inventory, options, engine),
        report_(report),
        records_(records) {}

  [[nodiscard]] static bool lacks_publisher(const SealCandidate& candidate);

  // Starts the look-up, which then runs beside the hashing.
  void announce(const SealCandidate& candidate) {
    identifier_.announce(candidate.file.path, candidate.file.uses, candidate.plain.get());
  }

  // True if that has settled the file's entry and its record.
  bool ask(const SealCandidate& candidate, const Screening& screening,
           const engine::Outcome& outcome, std::optional<SealEntry>& entry);

  [[nodiscard]] std::string hosts_note() const { return identifier_.hosts_note(); }

 private:
  const Inventory& inventory_;
  bool updates_;
  const engine::Context& context_;
  origin::Identifier identifier_;
  SealReport& report_;
  state::FileRecords& records_;
};

}  // namespace blobcheck::operations
