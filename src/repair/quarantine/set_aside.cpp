#include "repair/quarantine/set_aside.h"

#include <algorithm>

#include "domain/messages/healing.h"
#include "domain/messages/models.h"
#include "repair/damaged_blob.h"
#include "repair/quarantine/quarantine.h"
#include "repair/quarantine/restored.h"
#include "repair/store_lock.h"

namespace blobcheck::repair {
namespace {

bool is_there_and_damaged(const engine::Outcome& outcome, const Finding& finding) {
  return finding.severity() == Severity::damage && !finding.modified &&
         (outcome.status == engine::Outcome::Status::wrong ||
          outcome.status == engine::Outcome::Status::not_a_file);
}

void require_movable(const Inventory& store, const Blob& blob) {
  if (blob.is_listed) {
    throw Refusal(about_models::Plain::nothing_fetches_it);
  }
  if (!store.read_only_reason.empty()) {
    throw Refusal(store.read_only_reason);
  }
  if (blob.is_manifest) {
    throw Refusal(about_repair::Plain::is_manifest);
  }
}

void require_harmless(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  if (blob.is_licence_only()) {
    throw Refusal(about_healing::Plain::needed_by_no_answer);
  }
  if (was_restored(store, blob, file)) {
    throw Refusal(about_healing::Plain::was_restored);
  }
}

// Or the application would go on loading the damaged bytes.
void take_loaded_names(const Inventory& store, const Quarantine& quarantine, const Blob& blob,
                       const Finding& finding, const platform::FileInfo& judged, Wording wording) {
  for (const StorePath& path : blob.loaded_as) {
    if (const auto file = platform::link_info_of(store.path_to(path));
        file && file->is_same_file(judged)) {
      quarantine.take(
          {.digest = blob.digest, .path = path, .quarantine_parent = blob.quarantine_parent},
          finding, *file, wording);
    }
  }
}

}  // namespace

void set_damage_aside(StoreReport& report, verify::Checker& checker, Unrepaired unrepaired,
                      Wording wording, StoreLock* lock) {
  if (unrepaired == Unrepaired::stay) {
    return;
  }
  const Inventory& store = checker.inventory();
  const Quarantine quarantine(store, checker.context().stop);
  StoreLock own_lock(store, checker.context().stop);
  StoreLock& store_lock = lock != nullptr ? *lock : own_lock;
  bool has_moved_one = false;
  for (const auto& [finding, index] : damaged_blobs_in(report, store)) {
    const Blob& blob = store.blobs[index];
    const auto& outcome = checker.outcomes()[index];
    if (!outcome || !is_there_and_damaged(*outcome, *finding)) {
      continue;
    }
    try {
      require_movable(store, blob);
      if (unrepaired == Unrepaired::go_if_harmless) {
        require_harmless(store, blob, outcome->info);
      }
      store_lock.take();
      quarantine.take_by_product(blob, *finding, wording);
      finding->quarantined_to = quarantine.take(blob, *finding, outcome->info, wording);
      take_loaded_names(store, quarantine, blob, *finding, outcome->info, wording);
      checker.note_renamed(platform::FileInfo(outcome->info));
    } catch (const UnfinishedMove& move) {
      finding->quarantined_to = move.new_path();
      finding->actions.push_back({Action::Kind::remark, move.message()});
    } catch (const Failure& failure) {
      finding->actions.push_back({Action::Kind::not_moved, failure.message()});
      continue;
    }
    has_moved_one = true;
    checker.note_change(*finding);
  }
  if (has_moved_one && !store.advice.after_quarantine.empty()) {
    report.notes.push_back(store.advice.after_quarantine);
  }
}

}  // namespace blobcheck::repair
