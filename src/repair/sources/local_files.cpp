#include "repair/sources/local_files.h"

#include "domain/messages/repair.h"
#include "hash/hasher.h"
#include "repair/survey.h"

namespace blobcheck::repair {
namespace {

class LocalFileOffer final : public Offer {
 public:
  LocalFileOffer(Path path, std::uint64_t length, bool is_blob_itself)
      : path_(std::move(path)), length_(length), is_blob_itself_(is_blob_itself) {}

  Message describe() override {
    if (is_blob_itself_) {
      return about_repair::Plain::would_cut_back;
    }
    return about_repair::WouldCopy{path_};
  }

  Message supply(StagedCopy& copy) override {
    copy.copy_from(platform::open_guarded(path_), length_, true);
    if (is_blob_itself_) {
      return about_repair::Plain::cut_back;
    }
    return about_repair::Copied{path_};
  }

 private:
  Path path_;
  std::uint64_t length_;
  bool is_blob_itself_;
};

// This blob's own copies, and then others of its size; of each, the newest first.
std::vector<StorePath> candidates_in_quarantine(const WantedBlob& wanted) {
  const auto size = wanted.size();
  std::vector<StorePath> own;
  std::vector<StorePath> others;
  for (auto item = wanted.quarantined.rbegin(); item != wanted.quarantined.rend(); ++item) {
    // A link is not followed out of quarantine: the store's owner could have planted it.
    if (!item->file || item->file->type != FileType::regular) {
      continue;
    }
    if (item->digest == wanted.blob.digest) {
      own.push_back(item->path());
    } else if (item->file->size() == size) {
      others.push_back(item->path());
    }
  }
  own.insert(own.end(), others.begin(), others.end());
  return own;
}

// Cheapest first.
std::vector<StorePath> candidates_in_store(const WantedBlob& wanted) {
  const Blob& blob = wanted.blob;
  const auto size = wanted.size();
  const std::uint64_t present_size = wanted.judged.info.size();
  std::vector<StorePath> paths;
  if (wanted.found_at) {
    paths.push_back(*wanted.found_at);
  }
  if (size && wanted.judged.status == engine::Outcome::Status::wrong && present_size > *size) {
    paths.push_back(blob.path);
  }
  paths.insert(paths.end(), blob.manifest_aliases.begin(), blob.manifest_aliases.end());
  const std::vector<StorePath> quarantined = candidates_in_quarantine(wanted);
  paths.insert(paths.end(), quarantined.begin(), quarantined.end());
  for (const StorePath& path : wanted.store.loose_files) {
    const auto info = platform::info_if_known(wanted.store.path_to(path));
    if (info && info->size() == size.value_or(present_size)) {
      paths.push_back(path);
    }
  }
  for (const Blob& other : wanted.store.blobs) {
    if (other.digest == blob.digest && other.path != blob.path) {
      paths.push_back(other.path);
    }
  }
  return paths;
}

}  // namespace

std::unique_ptr<Offer> LocalFiles::offer(const WantedBlob& wanted) {
  const auto found = find(wanted);
  if (!found) {
    return nullptr;
  }
  return std::make_unique<LocalFileOffer>(found->path, found->length, found->path == wanted.path());
}

std::optional<LocalFiles::Candidate> LocalFiles::find(const WantedBlob& wanted) {
  const auto size = wanted.size();
  for (const StorePath& relative : candidates_in_store(wanted)) {
    const Path path = wanted.store.path_to(relative);
    const auto info = platform::info_if_known(path);
    if (!info || info->type != FileType::regular || info->size() < size.value_or(0)) {
      continue;
    }
    Candidate candidate{path, size.value_or(info->size())};
    if (provides(candidate, wanted.blob.digest)) {
      return candidate;
    }
  }
  if (const auto likely = static_cast<std::uint64_t>(wanted.likely_size.value_or(0));
      !size && likely > 0 && likely < wanted.judged.info.size() &&
      provides({wanted.path(), likely}, wanted.blob.digest)) {
    return Candidate{wanted.path(), likely};
  }
  for (Candidate& candidate : foreign_candidates(wanted)) {
    if (provides(candidate, wanted.blob.digest)) {
      return std::move(candidate);
    }
  }
  return std::nullopt;
}

void LocalFiles::note_problem(const Failure& failure) {
  if (first_problem_.empty()) {
    first_problem_ = failure.message();
  }
}

void LocalFiles::index(const Path& path, std::set<FolderKey>& seen) {
  if (engine_.context().stop.is_met()) {
    foreign_by_size_.reset();  // Half an index must not pass for a whole one.
    throw Stopped();
  }
  try {
    const auto info = platform::info_of(path);
    if (info && info->type == FileType::regular) {
      foreign_by_size_->emplace(info->size(), path);  // Under each name, since one may be refused.
    } else if (info && info->type == FileType::folder) {
      const FolderKey identity(info->device, info->identity.inode);
      if (seen.contains(identity)) {
        return;
      }
      const auto entries = platform::Route(path).open_folder(platform::Access::read).list();
      seen.insert(identity);
      for (const platform::Entry& entry : entries) {
        index(path / entry.name, seen);
      }
    }
  } catch (const platform::LinkRefused& refusal) {
    opener_.remember(refusal);
  } catch (const Failure& failure) {
    note_problem(failure);
  }
}

std::vector<LocalFiles::Candidate> LocalFiles::foreign_candidates(const WantedBlob& wanted) {
  if (!foreign_by_size_) {
    foreign_by_size_.emplace();
    std::set<FolderKey> seen;
    for (const Path& path : from_) {
      index(path, seen);
    }
  }
  // Some stores split a digest's first digits off as folders.
  const std::string_view digits = std::string_view(wanted.blob.digest.hex).substr(4);
  const auto size = wanted.size();
  std::vector<Candidate> named;
  std::vector<Candidate> others;
  std::vector<Candidate> unlikely;
  const auto [first, last] = size ? foreign_by_size_->equal_range(*size)
                                  : std::pair(foreign_by_size_->begin(), foreign_by_size_->end());
  for (auto file = first; file != last; ++file) {
    const auto& [length, path] = *file;
    if (path.string().find(digits) != std::string::npos ||
        (wanted.blob.is_listed && path.filename() == wanted.blob.path.name())) {
      named.push_back({path, length});
    } else if (size || length == wanted.judged.info.size() || length <= kMiB ||
               static_cast<std::int64_t>(length) == wanted.likely_size) {
      others.push_back({path, length});
    } else if (wanted.blob.is_listed) {  // It has no other source.
      unlikely.push_back({path, length});
    }
  }
  named.insert(named.end(), others.begin(), others.end());
  named.insert(named.end(), unlikely.begin(), unlikely.end());
  return named;
}

bool LocalFiles::provides(const Candidate& candidate, const Digest& digest) {
  try {
    const auto file = opener_.open(candidate.path);
    if (!file) {
      return false;
    }
    return candidate.length == file->info().size() ? has_digest(*file, digest)
                                                   : starts_with(*file, candidate.length, digest);
  } catch (const Failure& failure) {
    note_problem(failure);
    return false;
  }
}

bool LocalFiles::has_digest(const platform::File& file, const Digest& digest) {
  const platform::FileInfo info = file.info();
  const std::pair key(FileKey(info.device, info.identity.inode, info.identity.ctime_ns),
                      digest.algorithm);
  if (const auto known = content_of_.find(key); known != content_of_.end()) {
    return known->second == digest;
  }
  const engine::Outcome outcome = engine_.probe(file.path(), digest);
  if (outcome.status == engine::Outcome::Status::not_reached) {
    throw Stopped();
  }
  if (outcome.status == engine::Outcome::Status::unreadable) {
    note_problem(
        platform::Error(about_files::Operation::read, file.path(), outcome.obstacle->error));
  }
  Digest& content = content_of_[key];
  if (outcome.is_sound()) {
    content = digest;
  } else if (outcome.evidence) {
    content = outcome.evidence->actual;
  }
  return content == digest;
}

bool LocalFiles::starts_with(const platform::File& file, std::uint64_t length,
                             const Digest& digest) {
  hash::Hasher hasher(digest.algorithm, length);
  survey(file, length, engine_, [&](auto bytes, std::uint64_t) { hasher.update(bytes); });
  return hasher.finish() == digest;
}

}  // namespace blobcheck::repair
