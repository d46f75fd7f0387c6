#include "repair/quarantine/set_aside.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "repair/own_folders.h"
#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {
namespace {

bool is_there_and_damaged(const engine::Outcome& outcome, const Finding& finding) {
  return finding.severity() == Severity::damage &&
         (outcome.status == engine::Outcome::Status::wrong ||
          outcome.status == engine::Outcome::Status::not_a_file);
}

void add_action(Finding& finding, const std::string& action) {
  finding.action += (finding.action.empty() ? "" : "; ") + action;
}

}  // namespace

std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory) {
  std::unordered_map<std::string_view, Finding*> finding_at;
  for (Finding& finding : report.findings) {
    if (finding.digest && !finding.repaired && finding.severity() != Severity::notice &&
        finding.kind != FindingKind::manifest_size) {
      finding_at.emplace(finding.path, &finding);
    }
  }
  std::vector<DamagedBlob> patients;
  for (std::size_t i = 0; !finding_at.empty() && i < inventory.blobs.size(); ++i) {
    if (const auto found = finding_at.find(inventory.blobs[i].path); found != finding_at.end()) {
      patients.push_back({found->second, i});
    }
  }
  return patients;
}

Inventory with_quarantined_files(Inventory inventory) {
  std::set<std::string> moved;
  try {
    for (const QuarantinedFile& held :
         inventory.never_fetched.empty() ? std::vector<QuarantinedFile>() : Quarantine(inventory).list()) {
      if (held.file && held.record) {
        moved.insert(held.record->path);
      }
    }
  } catch (const std::runtime_error&) {
    // Then they pass for never fetched, and their owner will fetch them when it needs them.
  }
  for (Blob& blob : std::exchange(inventory.never_fetched, {})) {
    if (moved.contains(blob.path)) {
      inventory.blobs.push_back(std::move(blob));
    }
  }
  return inventory;
}

void point_out_quarantined(StoreReport& report, const Inventory& inventory) {
  const auto is_missing = [](const Finding& finding) {
    return finding.kind == FindingKind::missing;
  };
  if (std::none_of(report.findings.begin(), report.findings.end(), is_missing)) {
    return;
  }
  std::unordered_map<std::string, std::int64_t> moved_at;
  try {
    for (const QuarantinedFile& held : Quarantine(inventory).list()) {
      if (held.file) {
        moved_at[held.digest.hex] = held.time_ns / kNanosPerSecond;
      }
    }
  } catch (const std::runtime_error&) {
    return;  // The findings are true without it.
  }
  for (Finding& finding : report.findings) {
    if (is_missing(finding) && moved_at.contains(finding.digest->hex)) {
      finding.message +=
          "; a damaged copy went to quarantine at " + format_time(moved_at[finding.digest->hex]);
    }
  }
}

void set_damage_aside(StoreReport& report, const verify::Checker& checker, bool holds_lock) {
  const Inventory& store = checker.inventory();
  std::optional<platform::Folder> lock;
  std::string refusal = store.frozen_because;
  bool has_moved_one = false;
  for (const auto& [finding, index] : damaged_blobs_in(report, store)) {
    const Blob& blob = store.blobs[index];
    const auto& outcome = checker.outcomes()[index];
    if (!outcome || !is_there_and_damaged(*outcome, *finding)) {
      continue;
    }
    if (refusal.empty() && !holds_lock && !lock && !blob.is_manifest) {
      try {
        lock = lock_store(store);
      } catch (const std::runtime_error& error) {
        refusal = error.what();
      }
    }
    try {
      if (!refusal.empty()) {
        throw Refusal(refusal);
      }
      if (blob.is_manifest) {
        throw Refusal(
            "it is a manifest, and without it the owner could fail or delete sound blobs");
      }
      finding->quarantined_to = Quarantine(store).take(blob, *finding, outcome->info);
      has_moved_one = true;
    } catch (const UnfinishedMove& move) {
      finding->quarantined_to = move.new_path();
      add_action(*finding, move.what());
      has_moved_one = true;
    } catch (const std::runtime_error& error) {
      add_action(*finding, std::string("not moved: ") + error.what());
    }
  }
  if (has_moved_one && !store.quarantine_warning.empty()) {
    report.notes.push_back(store.quarantine_warning);
  }
}

}  // namespace blobcheck::repair
