#include "operations/survey.h"

#include <algorithm>

#include "parity/plan.h"
#include "platform/file_info.h"
#include "repair/protection/protect.h"

namespace blobcheck::operations {

std::vector<StoreSurvey> survey(const stores::Selection& selection,
                                const repair::ProtectOptions& options) {
  std::vector<StoreSurvey> surveys;
  for (const stores::Store& store : stores::find_stores(selection)) {
    const Inventory inventory = store.read({});
    if (inventory.kind.empty() || (store.is_optional && inventory.is_empty()) ||
        std::ranges::count(inventory.findings, FindingKind::no_store, &Finding::kind) > 0) {
      continue;
    }
    StoreSurvey found{.root = store.root, .is_writable = platform::is_writable(store.root)};
    const auto add = [&](const StorePath& path) {
      const auto info = platform::info_if_known(inventory.path_to(path));
      const std::uint64_t size = info ? info->size() : 0;
      found.bytes += size;
      found.recovery_bytes += size <= repair::kLargestCopy
                                  ? size
                                  : parity::plan_for(size, options.parity_percent).file_size();
    };
    for (const Blob& blob : inventory.blobs) {
      add(blob.path);
    }
    for (const UndigestedFile& file : inventory.undigested) {
      add(file.path);
    }
    surveys.push_back(std::move(found));
  }
  return surveys;
}

}  // namespace blobcheck::operations
