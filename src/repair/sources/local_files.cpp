#include "repair/sources/local_files.h"

#include <algorithm>

#include "hash/hasher.h"
#include "platform/error.h"
#include "platform/route.h"
#include "base/text.h"
#include "net/remote.h"
#include "repair/survey.h"

namespace blobcheck::repair {

void LocalFiles::index(const std::string& path,
                         std::set<std::pair<std::uint64_t, std::uint64_t>>& seen) {
  try {
    const auto info = platform::info_of(path);
    if (info && info->type == platform::FileType::regular) {
      foreign_by_size_->emplace(info->size(), path);  // Under each name, since one may be refused.
    } else if (info && info->type == platform::FileType::folder) {
      const std::pair identity(info->device, info->identity.inode);
      if (seen.contains(identity)) {
        return;
      }
      const std::vector<platform::Entry> entries = platform::Route(path).open_folder(platform::Access::read).list();
      seen.insert(identity);
      for (const platform::Entry& entry : entries) {
        index(join_path(path, entry.name), seen);
      }
    }
  } catch (const platform::LinkRefused& refusal) {
    refusals_.insert(refusal.what());
  } catch (const platform::Error& error) {
    problems_.emplace_back(error.what());
  }
}

std::optional<platform::File> LocalFiles::open(const std::string& path) {
  try {
    return platform::open_guarded(path);
  } catch (const platform::LinkRefused& refusal) {
    refusals_.insert(refusal.what());
    return std::nullopt;
  }
}

std::vector<LocalSource> LocalFiles::foreign_candidates(const Blob& blob,
                                                          std::optional<std::uint64_t> size,
                                                          std::uint64_t likely_size) {
  if (!foreign_by_size_) {
    foreign_by_size_.emplace();
    std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
    for (const std::string& path : from_) {
      index(path, seen);
    }
  }
  // Some stores split a digest's first digits off as folders.
  const std::string_view digits = std::string_view(blob.digest.hex).substr(4);
  std::vector<LocalSource> named;
  std::vector<LocalSource> others;
  const auto [first, last] = size ? foreign_by_size_->equal_range(*size)
                                  : std::pair(foreign_by_size_->begin(), foreign_by_size_->end());
  for (auto file = first; file != last; ++file) {
    if (file->second.find(digits) != std::string::npos) {
      named.push_back({file->second, file->first});
    } else if (size || file->first == likely_size || file->first <= kMiB) {
      others.push_back({file->second, file->first});
    }
  }
  named.insert(named.end(), others.begin(), others.end());
  return named;
}

bool LocalFiles::provides(const LocalSource& source, const Digest& digest) {
  try {
    const auto file = open(source.path);
    if (!file) {
      return false;
    }
    return source.length == file->info().size() ? holds(*file, digest)
                                                : starts_with(*file, source.length, digest);
  } catch (const platform::Error& error) {
    problems_.emplace_back(error.what());
    return false;
  }
}

bool LocalFiles::holds(const platform::File& file, const Digest& digest) {
  const platform::FileInfo info = file.info();
  const std::pair key(FileKey(info.device, info.identity.inode, info.identity.ctime_ns),
                      digest.algorithm);
  if (const auto known = content_of_.find(key); known != content_of_.end()) {
    return known->second == digest;
  }
  const engine::Outcome outcome = engine_.probe(file.path(), digest);
  if (outcome.status == engine::Outcome::Status::not_reached) {
    throw Interrupted();
  }
  if (outcome.status == engine::Outcome::Status::unreadable) {
    problems_.emplace_back(platform::Error("read", file.path(), outcome.error).what());
  }
  const Digest content = outcome.is_sound() ? digest
                         : outcome.evidence ? outcome.evidence->actual
                                            : Digest();
  return content_of_.emplace(key, content).first->second == digest;
}

bool LocalFiles::starts_with(const platform::File& file, std::uint64_t length, const Digest& digest) {
  hash::Hasher hasher(digest.algorithm, length);
  survey(file, length, engine_, [&](auto bytes, std::uint64_t) { hasher.update(bytes); });
  return hasher.finish() == digest;
}

std::optional<LocalSource> LocalFiles::find(const Blob& blob,
                                              const std::vector<std::string>& own_files,
                                              std::optional<std::uint64_t> size,
                                              std::uint64_t likely_size) {
  for (const std::string& path : own_files) {
    const auto info = platform::info_if_known(path);
    if (!info || info->type != platform::FileType::regular || info->size() < size.value_or(0)) {
      continue;
    }
    LocalSource file{path, size.value_or(info->size())};
    if (provides(file, blob.digest)) {
      return file;
    }
  }
  for (LocalSource& file : foreign_candidates(blob, size, likely_size)) {
    if (provides(file, blob.digest)) {
      return std::move(file);
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::repair
