#include "stores/files/moved_files.h"

#include <boost/range/iterator_range.hpp>

#include "stores/files/directory_contents.h"

namespace blobcheck::stores::files {

void MovedFiles::index_files() {
  DirectoryContents contents{.keeps_every_file = true};
  Builder scratch(builder_.root(), builder_.stop());
  walk_plain_directories(scratch, Reach::within_limits, contents);
  for (const auto& [path, type] : contents.files) {
    builder_.stop_if_overdue();
    const auto info = platform::info_if_known(builder_.path_to(path));
    if (info) {
      by_inode_.emplace(std::pair(info->identity.inode, info->identity.mtime_ns), path);
    }
    // `seal` may have listed it under its new path. Any other listed file is a duplicate at most.
    if (info && !is_listed_(path)) {
      by_size_.emplace(info->size(), path);
      by_name_.emplace(path.name(), path);
      if (format_promised_by(path.name())) {
        models_.push_back(path);
      }
    }
  }
}

void MovedFiles::look_for(const StorePath& path, PlainFile& file) {
  // A check hashes each candidate, and a directory of generated images may have thousands.
  constexpr std::size_t kMostCandidates = 16;
  if (!std::exchange(is_indexed_, true)) {
    index_files();
  }
  std::vector<StorePath>& candidates = file.maybe_moved_to;
  for (const auto& [name, other] : boost::make_iterator_range(by_name_.equal_range(path.name()))) {
    candidates.push_back(other);
  }
  for (const FileIdentity& recorded : file.recorded) {
    if (const auto same = by_inode_.find({recorded.inode, recorded.mtime_ns});
        same != by_inode_.end()) {
      file.moved_to = same->second;
      candidates.clear();
      return;
    }
    for (const auto& [size, other] :
         boost::make_iterator_range(by_size_.equal_range(recorded.size))) {
      candidates.push_back(other);
    }
  }
  // A publisher's list has no sizes, and people rename what they download.
  if (file.recorded.empty() && format_promised_by(path.name()) &&
      models_.size() <= kMostCandidates) {
    candidates.insert(candidates.end(), models_.begin(), models_.end());
  }
  candidates.resize(std::min(candidates.size(), kMostCandidates));
}

}  // namespace blobcheck::stores::files
