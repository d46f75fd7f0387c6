#include "repair/quarantine/set_aside.h"

#include <algorithm>

#include <set>
#include "repair/damaged_blob.h"
#include "repair/quarantine/quarantine.h"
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
    if (!outcome || !is_there_and_damaged(*outcome, *finding) ||
        !selects(selection, finding->path)) {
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

std::optional<std::string> keep_unreferenced_blobs(
    const Inventory& whole, const std::function<bool(const platform::FileInfo&)>& is_at_risk,
    const std::string& why, bool is_dry_run, const StopCondition& stop) {
  std::set<std::uint64_t> held;
  for (const QuarantinedFile& item : quarantined_files(whole)) {
    held.insert(item.file.value_or(platform::FileInfo()).identity.inode);
  }
  std::uint64_t count = 0;
  StorePath first;
  for (const Blob& blob : whole.blobs) {
    const auto file = std::ranges::any_of(blob.uses, &Use::keeps_blob)
                          ? std::nullopt
                          : platform::info_of(whole.path_to(blob.path));
    if (!file || !is_at_risk(*file)) {
      continue;
    }
    if (count++ == 0) {
      first = blob.path;
    }
    if (!is_dry_run && !held.contains(file->identity.inode)) {
      Quarantine(whole, stop)
          .keep(blob, blob.path, whole.finding_for(blob, FindingKind::orphan, why), *file);
    }
  }
  if (count == 0) {
    return std::nullopt;
  }
  return fmt::format(
      "No manifest references {}{} {}. A damaged manifest may have needed such a blob, and Ollama "
      "deletes unreferenced blobs when it starts. So each {} a hard link in quarantine, which "
      "takes no extra space.",
      counted(count, "blob"), count > 1 ? ", such as" : ":", first,
      is_dry_run ? "would get" : "now has");
}

void keep_blobs_of_damaged_manifests(const verify::CheckContext& context,
                                     verify::CheckResult& checked, const Selection& selection,
                                     StoreLock& lock, bool is_dry_run) {
  const Inventory& store = *checked.inventory;
  StoreReport& report = checked.report;
  bool has_lost_any = false;
  // A corrupt digest in a manifest shows as a missing blob, with the size of the real one.
  std::set<std::int64_t> lost_sizes;
  for (const Finding& finding : report.findings) {
    if (finding.severity() != Severity::damage || !selects(selection, finding.path)) {
      continue;
    }
    const bool is_manifest = !store.misplaced_files.contains(StorePath::parse_or_top(finding.path));
    has_lost_any |= finding.kind == FindingKind::manifest_invalid && is_manifest;
    if (finding.kind == FindingKind::missing && finding.declared_size) {
      lost_sizes.insert(*finding.declared_size);
    }
  }
  if (!store.prunes_unreferenced_blobs || !store.read_only_reason.empty() ||
      (!has_lost_any && lost_sizes.empty())) {
    return;
  }
  std::set<std::uint64_t> corrupt;
  for (const auto& outcome : checked.outcomes) {
    if (outcome && outcome->status == engine::Outcome::Status::mismatch) {
      corrupt.insert(outcome->info.identity.inode);
    }
  }
  const auto is_at_risk = [&](const platform::FileInfo& file) {
    return !corrupt.contains(file.identity.inode) &&
           (has_lost_any || lost_sizes.contains(static_cast<std::int64_t>(file.size())));
  };
  const StopCondition& stop = context.stop();
  const auto keep_in = [&](const Inventory& whole, bool only_counts) {
    return keep_unreferenced_blobs(
        whole, is_at_risk, "a damaged manifest may have referenced this blob", only_counts, stop);
  };
  try {
    // An inventory of only some models has no unreferenced blobs.
    std::optional<Inventory> reread;
    if (!context.has_every_model()) {
      reread = context.store.read(stop);
    }
    const Inventory& whole = reread ? *reread : store;
    std::optional<std::string> note = keep_in(whole, true);
    if (note && !is_dry_run) {
      lock.take();
      note = keep_in(whole, false);
    }
    if (note) {
      report.notes.emplace_back(*note);
    }
  } catch (const Failure& failure) {
    report.errors.emplace_back(
        "do not start Ollama yet: it may delete blobs that a damaged manifest no longer "
        "references, and they could not be linked into quarantine: " +
        failure.message());
  } catch (const Stopped&) {
    report.errors.emplace_back(kRepairStoppedMessage);
  }
}

}  // namespace blobcheck::repair
