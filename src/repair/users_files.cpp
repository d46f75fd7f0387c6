#include "repair/users_files.h"

#include <algorithm>

#include "platform/paths.h"
#include "repair/refusal.h"

namespace blobcheck::repair {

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
    throw Refusal(Verbatim{fmt::format(
        "it is a symlink to {}, which was not changed. Repair or replace that file, or delete the "
        "symlink and repair again to get a copy here",
        *target)});
  }
}

}  // namespace blobcheck::repair
