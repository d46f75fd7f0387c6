#include "repair/damaged_blob.h"

#include <algorithm>
#include <unordered_map>
#include "platform/paths.h"
#include "repair/refusal.h"

namespace blobcheck::repair {

std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory) {
  std::unordered_map<std::string_view, Finding*> finding_at;
  for (Finding& finding : report.findings) {
    if (finding.digest && !finding.repaired && finding.severity() != Severity::notice &&
        finding.kind != FindingKind::manifest_size && finding.kind != FindingKind::unloadable) {
      finding_at.emplace(finding.path, &finding);
    }
  }
  std::vector<DamagedBlob> damaged;
  for (std::size_t i = 0; !finding_at.empty() && i < inventory.blobs.size(); ++i) {
    const auto found = finding_at.find(inventory.blobs[i].path.text());
    if (found != finding_at.end()) {
      damaged.push_back({found->second, i});
    }
  }
  return damaged;
}

bool calls_for_repair(const Finding& finding) {
  return finding.severity() == Severity::damage || finding.has_error(ErrorKind::device_fault);
}

bool may_be_an_edit(const Blob& blob, const Finding& finding) {
  const bool is_decay =
      blob.plain && !blob.plain->recorded.empty() && finding.has_wrong_digest && !finding.modified;
  return blob.is_listed && !is_decay && finding.kind != FindingKind::zero_filled &&
         finding.kind != FindingKind::zero_ranges;
}

bool is_left_to_user(const Blob& blob, const Finding& finding, const RepairOptions& options) {
  if (finding.is_users_change()) {
    return !options.revert;
  }
  return blob.plain && options.is_unattended &&
         (finding.kind == FindingKind::missing || finding.kind == FindingKind::not_a_file);
}

const Blob* blob_behind_symlink(const Inventory& store, const Blob& blob) {
  const auto destination =
      blob.symlink_target ? std::nullopt : platform::link_destination(store.path_to(blob.path));
  const auto path = destination ? StorePath::within(platform::resolved_path(store.root),
                                                    platform::resolved_path(*destination))
                                : std::nullopt;
  if (!path) {
    return nullptr;
  }
  const auto target = std::ranges::find_if(store.blobs, [&](const Blob& other) {
    return other.path == path && other.path != blob.path && other.digest == blob.digest;
  });
  return target == store.blobs.end() ? nullptr : &*target;
}

void require_no_symlink(const Path& path) {
  if (const auto target = platform::link_destination(path)) {
    throw Refusal(fmt::format(
        "it is a symlink to {}, which was not changed. Repair or replace that file, or delete the "
        "symlink and repair again to get a copy here",
        *target));
  }
}

void note_new_change_time(verify::Observations& known, const platform::FileInfo& file) {
  for (std::size_t i = 0; file.hard_links > 1 && i < known.outcomes.size(); ++i) {
    if (auto& outcome = known.outcomes[i]; outcome && outcome->info.is_same_file(file)) {
      const auto now =
          platform::info_if_known(known.inventory->path_to(known.inventory->blobs[i].path));
      platform::FileInfo moved = outcome->info;
      moved.identity.ctime_ns = now ? now->identity.ctime_ns : 0;
      if (now && now->is_unchanged(moved)) {
        outcome->info = moved;
      }
    }
  }
}

}  // namespace blobcheck::repair
