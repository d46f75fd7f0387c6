#include "repair/quarantine/unreferenced.h"

#include <algorithm>
#include <set>

#include "repair/quarantine/quarantine.h"

namespace blobcheck::repair {

about_healing::KeptFromSweep keep_unreferenced_blobs(
    const Inventory& whole, const std::function<bool(const platform::FileInfo&)>& is_at_risk,
    const Message& why, bool is_dry_run, const StopCondition& stop, Wording wording) {
  std::set<std::uint64_t> held;
  for (const QuarantinedFile& item : quarantined_files(whole)) {
    held.insert(item.file.value_or(platform::FileInfo()).identity.inode);
  }
  about_healing::KeptFromSweep kept{is_dry_run};
  for (const Blob& blob : whole.blobs) {
    const auto file = std::ranges::any_of(blob.uses, &Use::keeps_blob)
                          ? std::nullopt
                          : platform::info_of(whole.path_to(blob.path));
    if (!file || !is_at_risk(*file)) {
      continue;
    }
    kept.first = kept.count++ == 0 ? blob.path : kept.first;
    if (!is_dry_run && !held.contains(file->identity.inode)) {
      Quarantine(whole, stop)
          .keep(blob, blob.path, whole.finding_for(blob, FindingKind::orphan, why), *file, wording);
    }
  }
  return kept;
}

void keep_blobs_of_damaged_manifests(StoreReport& report, verify::Checker& checker, StoreLock& lock,
                                     bool is_dry_run, Wording wording) {
  const Inventory& store = checker.inventory();
  bool has_lost_any = false;
  // A wrong digest in a manifest names a blob that is missing, and has the size of the lost one.
  std::set<std::int64_t> lost_sizes;
  for (const Finding& finding : report.findings) {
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
  for (const auto& outcome : checker.outcomes()) {
    if (outcome && outcome->status == engine::Outcome::Status::wrong) {
      corrupt.insert(outcome->info.identity.inode);
    }
  }
  const auto is_at_risk = [&](const platform::FileInfo& file) {
    return !corrupt.contains(file.identity.inode) &&
           (has_lost_any || lost_sizes.contains(static_cast<std::int64_t>(file.size())));
  };
  const StopCondition& stop = checker.context().stop;
  const auto keep_in = [&](const Inventory& whole, bool only_counts) {
    return keep_unreferenced_blobs(whole, is_at_risk,
                                   Verbatim{"a damaged manifest may have named this blob"},
                                   only_counts, stop, wording);
  };
  try {
    // With --model, the check's inventory has no unreferenced blobs.
    const bool is_narrowed = !checker.scope().models.empty() || !checker.store().parts.empty();
    const auto reread = is_narrowed ? std::optional(checker.store().read(stop)) : std::nullopt;
    const Inventory& whole = reread ? *reread : store;
    about_healing::KeptFromSweep kept = keep_in(whole, true);
    if (kept.count > 0 && !is_dry_run) {
      lock.take();
      kept = keep_in(whole, false);
    }
    if (kept.count > 0) {
      report.notes.emplace_back(kept);
    }
  } catch (const Failure& failure) {
    report.errors.emplace_back(Verbatim{fmt::format(
        "do not start Ollama yet: it may delete blobs that a damaged manifest no longer names, and "
        "they could not be linked into quarantine: {}",
        wording(failure.message()))});
  } catch (const Stopped&) {
    report.errors.emplace_back(about_repair::Plain::repair_was_stopped);
  }
}

}  // namespace blobcheck::repair
