#include <algorithm>
#include <map>

#include "hash/sha256.h"
#include "stores/ollama/text_files.h"
#include "stores/ollama/uses.h"

namespace blobcheck::stores::ollama {
namespace {

class TagReader {
 public:
  TagReader(Builder& builder, const BlobDirectory& blobs, Provenance& provenance)
      : builder_(builder), blob_directory_(blobs), provenance_(provenance) {}

  void read(const Tag& tag) {
    builder_.stop_if_overdue();
    if (read_as_symlink(tag) || (tag.is_v2 && read_as_hard_link(tag))) {
      return;
    }
    auto bytes = builder_.read_metadata(tag.path, tag.model);
    if (bytes && may_be_a_text_file(tag, *bytes)) {
      texts_.emplace_back(&tag, std::move(*bytes));
    } else {
      read_as_manifest(tag, std::move(bytes));
    }
  }

  // Gives the tags that are text files, and reads the doubtful ones as corrupt manifests. Call this
  // once the intact manifests are read: a corrupt one mostly leaves blobs that nothing else uses.
  std::vector<const Tag*> classify_texts(const std::vector<Tag>& tags) {
    std::vector<const Tag*> text_files;
    const bool all_are_used = !texts_.empty() && files_to_be_pruned(builder_.inventory()).empty();
    for (auto& [tag, bytes] : texts_) {
      builder_.stop_if_overdue();
      const bool is_in_both_trees =
          std::count_if(tags.begin(), tags.end(), [&model = tag->model](const Tag& other) {
            return other.model == model;
          }) > 1;
      if (!is_in_both_trees && (all_are_used || is_known_kind_of_text(*tag, bytes))) {
        text_files.push_back(tag);
      } else {
        read_as_manifest(*tag, std::move(bytes));
      }
    }
    return text_files;
  }

  // A power cut may leave a manifest blob and its copy equally corrupt. That copy belongs to the
  // blob only if no other blob could be its original. Call this once all other uses are known.
  void read_corrupt_copies() {
    std::vector<std::vector<std::size_t>> originals;
    for (const auto& [tag, bytes] : corrupt_copies_) {
      originals.push_back(unused_blobs_of_size(bytes.size()));
    }
    for (std::size_t i = 0; i < corrupt_copies_.size(); ++i) {
      builder_.stop_if_overdue();
      auto& [tag, bytes] = corrupt_copies_[i];
      UseReader reader(builder_, blob_directory_, provenance_, *tag);
      const bool is_sure = originals[i].size() == 1 &&
                           std::count(originals.begin(), originals.end(), originals[i]) == 1;
      const Blob original = is_sure ? builder_.inventory().blobs[originals[i][0]] : Blob();
      if (is_sure && hash::sha256(bytes) != original.digest &&
          platform::read_if_possible(builder_.path_to(original.path), bytes.size()) == bytes) {
        reader.read_blob(original.path, original.digest);
        builder_.find_blob(original.path)->manifest_aliases.push_back(tag->path);
      } else {
        reader.read_bytes(std::move(bytes));
      }
    }
  }

 private:
  void read_as_manifest(const Tag& tag, std::optional<std::string> bytes) {
    if (bytes && tag.is_v2 && !reads_as_manifest(*bytes)) {
      corrupt_copies_.emplace_back(&tag, std::move(*bytes));
      return;
    }
    UseReader reader(builder_, blob_directory_, provenance_, tag);
    if (!bytes) {
      return;
    }
    const Digest digest = hash::sha256(*bytes);
    if (const StorePath path = StorePath("blobs") / digest.file_name();
        builder_.find_blob(path) != nullptr || builder_.exists_outside_parts(path)) {
      reader.claim(path, digest).manifest_aliases.push_back(tag.path);
    }
    reader.read_bytes(std::move(*bytes));
  }

  bool read_as_symlink(const Tag& tag) {
    const Path path = builder_.path_to(tag.path);
    const auto target = platform::link_target(path);
    const auto digest = target ? digest_of_blob_name(target->filename().string()) : std::nullopt;
    if (!digest) {
      return false;
    }
    const Path directory =
        (target->is_absolute() ? *target : path.parent_path() / *target).parent_path();
    const auto reached = platform::info_if_known(directory);
    const auto blobs = platform::info_if_known(builder_.path_to("blobs"));
    if (!reached || !blobs || !reached->is_same_file(*blobs)) {
      return false;
    }
    UseReader(builder_, blob_directory_, provenance_, tag)
        .read_blob(StorePath("blobs") / target->filename().string(), *digest);
    return true;
  }

  bool read_as_hard_link(const Tag& tag) {
    const auto info = platform::info_if_known(builder_.path_to(tag.path));
    if (!info || info->hard_links < 2) {
      return false;
    }
    const auto [first, last] = blobs_by_size().equal_range(info->size());
    for (auto found = first; found != last; ++found) {
      if (found->second.second.is_same_file(*info)) {
        const Blob blob = builder_.inventory().blobs[found->second.first];
        UseReader(builder_, blob_directory_, provenance_, tag).read_blob(blob.path, blob.digest);
        builder_.find_blob(blob.path)->manifest_aliases.push_back(tag.path);
        return true;
      }
    }
    return false;
  }

  std::vector<std::size_t> unused_blobs_of_size(std::uint64_t size) {
    std::vector<std::size_t> unused;
    const auto [first, last] = blobs_by_size().equal_range(size);
    for (auto found = first; found != last; ++found) {
      if (builder_.inventory().blobs[found->second.first].uses.empty()) {
        unused.push_back(found->second.first);
      }
    }
    return unused;
  }

  using BlobsBySize = std::multimap<std::uint64_t, std::pair<std::size_t, platform::FileInfo>>;

  const BlobsBySize& blobs_by_size() {
    if (!blobs_by_size_) {
      blobs_by_size_.emplace();
      const std::vector<Blob>& blobs = builder_.inventory().blobs;
      for (std::size_t i = 0; i < blobs.size(); ++i) {
        builder_.stop_if_overdue();
        if (const auto info = platform::info_if_known(builder_.path_to(blobs[i].path))) {
          blobs_by_size_->emplace(info->size(), std::pair(i, *info));
        }
      }
    }
    return *blobs_by_size_;
  }

  Builder& builder_;
  const BlobDirectory& blob_directory_;
  Provenance& provenance_;
  std::optional<BlobsBySize> blobs_by_size_;
  std::vector<std::pair<const Tag*, std::string>> corrupt_copies_;
  std::vector<std::pair<const Tag*, std::string>> texts_;
};

}  // namespace

void read_tags(Builder& builder, const BlobDirectory& blobs, const std::vector<Tag>& tags) {
  Provenance provenance(builder.root(), tags);
  TagReader reader(builder, blobs, provenance);
  for (const Tag& tag : tags) {
    reader.read(tag);
  }
  const std::vector<const Tag*> text_files = reader.classify_texts(tags);
  reader.read_corrupt_copies();
  provenance.mark_created_models(builder.stop());
  note_text_files(builder, text_files);
}

}  // namespace blobcheck::stores::ollama
