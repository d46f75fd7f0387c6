#include "repair/sources/foreign_files.h"

namespace blobcheck::repair {
namespace {

constexpr std::size_t kLastDigits = 32;

std::vector<std::string> ends_of_digests_in(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::vector<std::string> ends;
  for (std::size_t start = path.find_first_of(kDigits); start != std::string_view::npos;) {
    const std::size_t end = std::min(path.find_first_not_of(kDigits, start), path.size());
    if (end - start >= kLastDigits) {
      ends.emplace_back(path.substr(end - kLastDigits, kLastDigits));
    }
    start = path.find_first_of(kDigits, end);
  }
  return ends;
}

// Paths with the same ending then sort together.
std::string reversed_after_slash(const std::string& path) {
  return std::string(path.rbegin(), path.rend()) + '/';
}

}  // namespace

void ForeignFiles::add(const Path& path, std::set<DirectoryKey>& seen) {
  if (stop_.is_met()) {
    throw Stopped();
  }
  try {
    const auto info = platform::info_of(path);
    if (info && info->type == FileType::regular) {
      files_.push_back({path, info->size()});  // Under each name, since one may be refused.
    } else if (info && info->type == FileType::directory) {
      const DirectoryKey identity(info->device, info->identity.inode);
      if (seen.contains(identity)) {
        return;
      }
      const auto entries =
          platform::SafePathWalk(path).open_directory(platform::Access::read).list();
      seen.insert(identity);
      for (const platform::Entry& entry : entries) {
        add(path / entry.name, seen);
      }
    }
  } catch (const platform::SymlinkRefused& refusal) {
    opener_.remember(refusal);
  } catch (const Failure& failure) {
    opener_.note_problem(failure);
  }
}

const std::vector<SizedFile>& ForeignFiles::all() {
  if (is_listed_) {
    return files_;
  }
  files_.clear();  // Half a listing must not pass for a complete one.
  std::set<DirectoryKey> seen;
  for (const Path& path : from_) {
    add(path, seen);
  }
  for (std::size_t i = 0; i < files_.size(); ++i) {
    by_reversed_path_.emplace(reversed_after_slash(files_[i].path.generic_string()), i);
    by_size_.emplace(files_[i].size, i);
    for (std::string& digits : ends_of_digests_in(files_[i].path.string())) {
      by_last_digits_.emplace(std::move(digits), i);
    }
  }
  is_listed_ = true;
  return files_;
}

template <typename Key>
std::vector<SizedFile> ForeignFiles::look_up(const std::multimap<Key, std::size_t>& index,
                                             const Key& key) {
  const std::vector<SizedFile>& files = all();
  std::vector<SizedFile> found;
  for (auto [entry, end] = index.equal_range(key); entry != end; ++entry) {
    found.push_back(files[entry->second]);
  }
  return found;
}

std::vector<SizedFile> ForeignFiles::called(const std::string& ending) {
  const std::vector<SizedFile>& files = all();
  const std::string prefix = reversed_after_slash(ending);
  std::set<std::size_t> in_listed_order;
  for (auto entry = by_reversed_path_.lower_bound(prefix);
       entry != by_reversed_path_.end() && entry->first.starts_with(prefix); ++entry) {
    in_listed_order.insert(entry->second);
  }
  std::vector<SizedFile> found;
  found.reserve(in_listed_order.size());
  for (const std::size_t index : in_listed_order) {
    found.push_back(files[index]);
  }
  return found;
}

std::vector<SizedFile> ForeignFiles::named_by(const Digest& digest) {
  return look_up(by_last_digits_, digest.hex.substr(digest.hex.size() - kLastDigits));
}

std::vector<SizedFile> ForeignFiles::of_size(std::uint64_t size) {
  return look_up(by_size_, size);
}

}  // namespace blobcheck::repair
