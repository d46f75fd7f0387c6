#include "repair/protection/places.h"

#include <algorithm>

#include "hash/sha256.h"
#include "platform/file_info.h"
#include "platform/machine.h"
#include "platform/process.h"
#include "state/checkpoints.h"
#include "state/digest_name.h"

namespace blobcheck::repair {
namespace {

constexpr std::string_view kCopyEnding = ".copy";
constexpr std::string_view kParityEnding = ".parity";
constexpr std::string_view kManifestEnding = ".manifest";

}  // namespace

std::string protection_folder_of(const Path& real_root) {
  constexpr std::size_t kDigits = 16;
  const std::string machine = platform::machine_id().value_or(platform::host_name());
  return "blobcheck-" + hash::sha256("blobcheck protection " + machine + real_root.string())
                            .hex.substr(0, kDigits);
}

StorePath own_parent_of(const Inventory& store, const StorePath& metadata) {
  const auto& parents = store.quarantine_parents;
  const auto holder = std::ranges::find_if(
      parents, [&](const StorePath& parent) { return metadata.within(parent).has_value(); });
  if (holder != parents.end()) {
    return *holder;
  }
  return parents.empty() ? StorePath() : parents.front();
}

std::string name_of_copy(const Digest& digest) {
  return digest.file_name().append(kCopyEnding);
}

std::string name_of_parity(const Digest& digest) {
  return digest.file_name().append(kParityEnding);
}

std::string name_of_manifest_copy(const StorePath& manifest) {
  return hash::sha256(manifest.text()).file_name().append(kManifestEnding);
}

bool is_protection_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const std::string_view ending = name.substr(stem.size());
  return state::is_digest_name(stem) &&
         (ending == kCopyEnding || ending == kParityEnding || ending == kManifestEnding ||
          ending == state::kKeptCheckpointsEnding || ending == kProtectionDraftSuffix);
}

bool has_protection(const Inventory& store, const Blob& blob) {
  const Path folder = store.path_to(protection_in(blob.quarantine_parent));
  return platform::is_regular_file(folder / name_of_copy(blob.digest)) ||
         platform::is_regular_file(folder / name_of_parity(blob.digest));
}

bool has_protection(const Inventory& store, const StorePath& metadata) {
  return platform::is_regular_file(store.path_to(protection_in(own_parent_of(store, metadata)) /
                                                 name_of_manifest_copy(metadata)));
}

}  // namespace blobcheck::repair
