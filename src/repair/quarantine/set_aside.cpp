#include "repair/quarantine/set_aside.h"

#include <algorithm>

#include "repair/damaged_blob.h"
#include "repair/quarantine/quarantine.h"
#include "repair/store_lock.h"
#include "verify/progress.h"

namespace blobcheck::repair {
namespace {

bool is_there_and_damaged(const engine::Outcome& outcome, const Finding& finding) {
  return finding.severity() == Severity::damage && !finding.modified &&
         (outcome.status == engine::Outcome::Status::mismatch ||
          outcome.status == engine::Outcome::Status::not_a_file);
}

void require_movable(const Inventory& store, const Blob& blob) {
  if (blob.is_listed) {
    throw Refusal("it is a plain file, and nothing would download it again");
  }
  if (!store.read_only_reason.empty()) {
    throw Refusal(store.read_only_reason);
  }
  if (blob.is_manifest) {
    throw Refusal(
        "it is a manifest, and without it the application could fail or delete intact blobs");
  }
}

void require_harmless(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  if (blob.is_licence_only()) {
    throw Refusal(
        "it is a licence file, which does not affect the model's output, and the model would not "
        "load without it");
  }
  if (was_restored(store, blob, file)) {
    throw Refusal("it was put back on purpose, with `quarantine restore`");
  }
}

// Or the application would go on loading the damaged bytes.
void take_loaded_names(const Inventory& store, const Quarantine& quarantine, const Blob& blob,
                       const Finding& finding, const platform::FileInfo& judged) {
  for (const StorePath& path : blob.loaded_as) {
    if (const auto file = platform::link_info_of(store.path_to(path));
        file && file->is_same_file(judged)) {
      quarantine.take(
          {.digest = blob.digest, .path = path, .quarantine_parent = blob.quarantine_parent},
          finding, *file);
    }
  }
}

}  // namespace

void set_damage_aside(const verify::CheckContext& context, verify::CheckResult& checked,
                      const Selection& selection, Unrepaired unrepaired, StoreLock& store_lock) {
  if (unrepaired == Unrepaired::stay) {
    return;
  }
  const Inventory& store = *checked.inventory;
  const Quarantine quarantine(store, context.stop());
  bool has_moved_one = false;
  for (const auto& [finding, index] : damaged_blobs_in(checked.report, store)) {
    const Blob& blob = store.blobs[index];
    const auto& outcome = checked.outcomes[index];
    if (!outcome || !is_there_and_damaged(*outcome, *finding)) {
      continue;
    }
    if (!selects(selection, finding->path)) {
      continue;
    }
    try {
      require_movable(store, blob);
      if (unrepaired == Unrepaired::go_if_harmless) {
        require_harmless(store, blob, outcome->info);
      }
      store_lock.take();
      quarantine.take_by_product(blob, *finding);
      finding->quarantined_to = quarantine.take(blob, *finding, outcome->info);
      take_loaded_names(store, quarantine, blob, *finding, outcome->info);
      note_new_change_time(checked, platform::FileInfo(outcome->info));
    } catch (const UnfinishedMove& move) {
      finding->quarantined_to = move.new_path();
      finding->actions.push_back({Action::Kind::remark, move.message()});
    } catch (const Failure& failure) {
      finding->actions.push_back({Action::Kind::not_moved, failure.message()});
      continue;
    }
    has_moved_one = true;
    if (context.progress != nullptr) {
      context.progress->note_change(*finding);
    }
  }
  if (has_moved_one && !store.advice.after_quarantine.empty()) {
    checked.report.notes.push_back(store.advice.after_quarantine);
  }
}

}  // namespace blobcheck::repair
