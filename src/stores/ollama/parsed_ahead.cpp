#include "stores/ollama/parsed_ahead.h"

#include <atomic>

#include "base/units.h"
#include "hash/sha256.h"
#include "stores/ollama/tags.h"
#include "stores/parts.h"

namespace blobcheck::stores::ollama {
namespace {

// On most file systems a folder's size grows with its entries.
bool has_many_blobs(const Builder& builder) {
  constexpr std::uint64_t kLargeFolderBytes = 64 * kKiB;
  const auto info = platform::info_if_known(builder.path_to("blobs"));
  return info && info->size() >= kLargeFolderBytes;
}

}  // namespace

ParsedAhead::ParsedAhead(const Builder& builder, const std::function<void()>& list_blobs) {
  if (!builder.reading().on_threads || !has_many_blobs(builder)) {
    list_blobs();
    return;
  }
  Builder unheard(builder.root(), builder.stop());
  std::atomic<bool> is_listed{false};
  const auto parse_tags = [&] {
    for (const Tag& tag : find_tags(unheard)) {
      try {
        if (auto bytes = is_listed ? std::nullopt : unheard.read_metadata(tag.path, tag.model)) {
          std::string key = hash::sha256(*bytes).hex;
          manifests_.emplace(std::move(key), parse_manifest(std::move(*bytes)));
        }
      } catch (const InvalidMetadata&) {
        // It is told when the tag's turn comes.
      }
    }
  };
  for_each_index(builder.reading(), 2, [&](std::size_t index) {
    if (index == 0) {
      list_blobs();
      is_listed = true;
    } else if (!is_listed) {
      parse_tags();
    }
  });
}

Manifest ParsedAhead::parse(std::string bytes) {
  if (manifests_.empty()) {
    return parse_manifest(std::move(bytes));
  }
  auto known = manifests_.extract(hash::sha256(bytes).hex);
  return known ? std::move(known.mapped()) : parse_manifest(std::move(bytes));
}

}  // namespace blobcheck::stores::ollama
