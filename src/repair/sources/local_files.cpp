#include "repair/sources/local_files.h"

#include <limits>

#include "hash/hasher.h"
#include "platform/ownership.h"
#include "repair/damage_scan.h"
#include "repair/protection/layout.h"

namespace blobcheck::repair {
namespace {

class LocalFileOffer final : public Offer {
 public:
  LocalFileOffer(Path path, std::uint64_t length, bool is_blob_itself)
      : path_(std::move(path)), length_(length), is_blob_itself_(is_blob_itself) {}

  [[nodiscard]] bool may_wait_for_server() const override { return false; }

  std::string describe() override {
    if (is_blob_itself_) {
      return "would truncate a copy of it to the correct length";
    }
    return fmt::format("would copy it from {}", path_);
  }

  std::string supply(Draft& copy) override {
    copy.copy_from_intact(platform::open_guarded(path_), length_);
    if (is_blob_itself_) {
      return "truncated to the correct length";
    }
    return fmt::format("copied from {}", path_);
  }

 private:
  Path path_;
  std::uint64_t length_;
  bool is_blob_itself_;
};

}  // namespace

void LocalFiles::add_quarantine(const Inventory& store, const std::vector<QuarantinedFile>& files) {
  for (auto item = files.rbegin(); item != files.rend(); ++item) {
    if (item->may_be_copy()) {
      quarantined_.push_back({store.path_to(item->path()), item->file->size()});
    }
  }
}

void LocalFiles::add_damaged(const Path& path, const engine::Outcome& judged) {
  // If some of its own checkpoints hold, it is not another blob.
  const Ranges& bad = judged.evidence->bad_segments;
  if (bad.empty() || total_length(bad) >= judged.info.size()) {
    damaged_.try_emplace(path, DamagedFile{{path, judged.info.size()}, judged.evidence->actual});
  }
}

void LocalFiles::note_moved(const Path& path, const Path& new_path) {
  if (const auto damaged = damaged_.find(path); damaged != damaged_.end()) {
    damaged->second.file.path = new_path;
  }
}

std::unique_ptr<Offer> LocalFiles::offer(const WantedBlob& wanted, SourceNotes& /*notes*/) {
  auto found = find_in_store(wanted);
  found = found ? found : find_elsewhere(wanted);
  found = found ? found : find_in_other_stores(wanted);
  if (!found) {
    return nullptr;
  }
  return std::make_unique<LocalFileOffer>(found->path, found->size, found->path == wanted.path());
}

// Cheapest first.
std::vector<StorePath> LocalFiles::candidates_in_store(const WantedBlob& wanted) {
  const Blob& blob = wanted.blob;
  const auto size = wanted.size;
  const std::uint64_t present_size = wanted.judged.info.size();
  std::vector<StorePath> paths;
  if (wanted.found_at) {
    paths.push_back(*wanted.found_at);
  }
  if (size && wanted.judged.status == engine::Outcome::Status::mismatch && present_size > *size) {
    paths.push_back(blob.path);
  }
  paths.insert(paths.end(), blob.manifest_aliases.begin(), blob.manifest_aliases.end());
  for (auto item = wanted.quarantined.rbegin(); item != wanted.quarantined.rend(); ++item) {
    if (item->may_be_copy()) {
      paths.push_back(item->path());
    }
  }
  for (const StorePath& path : wanted.store.loose_files) {
    const auto info = platform::info_if_known(wanted.store.path_to(path));
    if (info && info->size() == size.value_or(present_size)) {
      paths.push_back(path);
    }
  }
  if (blobs_by_digest_.size() != wanted.store.blobs.size()) {
    blobs_by_digest_.clear();
    for (const Blob& other : wanted.store.blobs) {
      blobs_by_digest_.emplace(other.digest.hex, other.path);
    }
  }
  for (auto [other, end] = blobs_by_digest_.equal_range(blob.digest.hex); other != end; ++other) {
    if (other->second != blob.path) {
      paths.push_back(other->second);
    }
  }
  return paths;
}

std::optional<SizedFile> LocalFiles::find_in_store(const WantedBlob& wanted) {
  const auto size = wanted.size;
  const Digest& digest = wanted.blob.digest;
  std::vector<Path> paths = protection_directories_of(wanted.store, wanted.blob);
  for (Path& directory : paths) {
    directory /= name_of_copy(digest);
  }
  for (const StorePath& relative : candidates_in_store(wanted)) {
    paths.push_back(wanted.store.path_to(relative));
  }
  for (const Path& path : paths) {
    const auto info = platform::info_if_known(path);
    if (!info || info->type != FileType::regular || info->size() < size.value_or(0)) {
      continue;
    }
    if (SizedFile candidate{path, size.value_or(info->size())}; provides(candidate, digest)) {
      return candidate;
    }
  }
  for (const auto& [path, other] : damaged_) {
    const bool may_be_it = other.content ? other.content == digest : other.file.size == size;
    if (may_be_it && path != wanted.path() && provides(other.file, digest)) {
      return other.file;
    }
  }
  if (size) {
    return find_in(unidentified_among(quarantined_, unidentified_in_quarantine_, digest.algorithm),
                   digest, *size, *size);
  }
  const SizedFile start{wanted.path(), static_cast<std::uint64_t>(wanted.likely_size.value_or(0))};
  const bool may_be_oversized = start.size > 0 && start.size < wanted.judged.info.size();
  return may_be_oversized && provides(start, digest) ? std::optional(start) : std::nullopt;
}

std::optional<SizedFile> LocalFiles::find_elsewhere(const WantedBlob& wanted) {
  const auto size = wanted.size;
  const Digest& digest = wanted.blob.digest;
  std::vector<SizedFile> named = foreign_.named_by(digest);
  if (wanted.blob.is_listed) {
    std::ranges::move(foreign_.called(wanted.blob.path.name()), std::back_inserter(named));
  }
  // Whatever size a manifest gives, since that may be wrong.
  for (const SizedFile& file : named) {
    if (provides(file, digest)) {
      return file;
    }
  }
  Unidentified& group =
      unidentified_among(foreign_.all(), unidentified_elsewhere_, digest.algorithm);
  if (size) {
    return find_in(group, digest, *size, *size);
  }
  for (const auto likely :
       {wanted.judged.info.size(), static_cast<std::uint64_t>(wanted.likely_size.value_or(0))}) {
    if (auto found = find_in(group, digest, likely, likely)) {
      return found;
    }
  }
  // A listed file has no other source, so every file is worth a try.
  return find_in(group, digest, 0,
                 wanted.blob.is_listed ? std::numeric_limits<std::uint64_t>::max() : kMiB);
}

std::optional<SizedFile> LocalFiles::find_in_other_stores(const WantedBlob& wanted) {
  if (other_stores_ == nullptr) {
    return std::nullopt;
  }
  std::vector<std::uint64_t> sizes{wanted.size.value_or(wanted.judged.info.size())};
  if (!wanted.size && wanted.likely_size) {
    sizes.push_back(static_cast<std::uint64_t>(*wanted.likely_size));
  }
  const auto directory = platform::info_if_known(wanted.store.root);
  for (const auto& file : other_stores_->candidates_for(wanted.store, wanted.blob, sizes)) {
    // Nobody named it as a source, so root must not hand one user's private file to another.
    const auto info = platform::info_if_known(file.path);
    if (SizedFile candidate{file.path, file.size}; directory && info &&
                                                   platform::may_copy_into(*directory, *info) &&
                                                   provides(candidate, wanted.blob.digest)) {
      return candidate;
    }
  }
  return std::nullopt;
}

LocalFiles::Unidentified& LocalFiles::unidentified_among(
    const std::vector<SizedFile>& files, std::map<Algorithm, Unidentified>& by_algorithm,
    Algorithm algorithm) {
  const auto [group, is_new] = by_algorithm.try_emplace(algorithm);
  for (std::size_t i = 0; is_new && i < files.size(); ++i) {
    group->second.unread.emplace(files[i].size, files[i].path);
  }
  return group->second;
}

std::optional<SizedFile> LocalFiles::find_in(Unidentified& group, const Digest& digest,
                                             std::uint64_t least, std::uint64_t most) {
  for (auto file = group.unread.lower_bound(least);
       !group.by_content.contains(digest.hex) && file != group.unread.end() && file->first <= most;
       file = group.unread.erase(file)) {
    group.by_content.emplace(content_of(file->second, digest).hex,
                             SizedFile{file->second, file->first});
  }
  const auto found = group.by_content.find(digest.hex);
  return found == group.by_content.end() ? std::nullopt : std::optional(found->second);
}

bool LocalFiles::provides(const SizedFile& candidate, const Digest& digest) {
  const auto info = platform::info_if_known(candidate.path);
  if (!info || candidate.size == info->size()) {
    return content_of(candidate.path, digest) == digest;
  }
  try {
    const auto file = opener_.open(candidate.path);
    return file && starts_with(*file, candidate.size, digest);
  } catch (const Failure& failure) {
    opener_.note_problem(failure);
    return false;
  }
}

Digest LocalFiles::content_of(const Path& path, const Digest& likely) {
  std::optional<platform::FileInfo> info;
  try {
    const auto file = opener_.open(path);
    info = file ? std::optional(file->info()) : std::nullopt;
  } catch (const Failure& failure) {
    opener_.note_problem(failure);
  }
  if (!info) {
    return {};
  }
  const std::pair key(FileKey(info->device, info->identity.inode, info->identity.ctime_ns),
                      likely.algorithm);
  if (const auto known = content_of_.find(key); known != content_of_.end()) {
    return known->second;
  }
  const engine::Outcome outcome = engine_.probe(path, likely);
  if (outcome.status == engine::Outcome::Status::not_reached) {
    throw Stopped();
  }
  if (outcome.status == engine::Outcome::Status::unreadable) {
    opener_.note_problem(platform::Error(platform::Operation::read, path, outcome.obstacle->error));
  }
  Digest& content = content_of_[key];
  if (outcome.is_intact()) {
    content = likely;
  } else if (outcome.evidence) {
    content = outcome.evidence->actual.value();
  }
  return content;
}

bool LocalFiles::starts_with(const platform::File& file, std::uint64_t length,
                             const Digest& digest) {
  hash::Hasher hasher(digest.algorithm, length);
  scan_for_damage(file, length, engine_, [&](auto bytes, std::uint64_t) { hasher.update(bytes); });
  return hasher.finish() == digest;
}

}  // namespace blobcheck::repair
