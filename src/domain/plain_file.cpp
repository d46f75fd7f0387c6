#include "domain/plain_file.h"

#include <algorithm>

namespace blobcheck {

bool PlainFile::is_recorded_at(std::int64_t mtime_ns) const {
  return std::ranges::count(recorded, mtime_ns, &FileIdentity::mtime_ns) > 0;
}

bool PlainFile::is_in_doubt(const FileIdentity& file) const {
  return may_have_lost_record && recorded.empty() && file.mtime_ns <= list_mtime_ns;
}

bool PlainFile::is_modified(const FileIdentity& file, bool is_all_zero) const {
  if (source == Source::typed) {
    return false;
  }
  // That is what a power cut leaves, and it holds nobody's work.
  if (file.size == 0 || is_all_zero) {
    return false;
  }
  if (recorded.empty()) {
    // The list may have been rewritten after an edit that only the lost record would show.
    return file.mtime_ns > list_mtime_ns || may_have_lost_record;
  }
  // Files from one archive share an mtime, so renaming one over another does not change it.
  const bool is_a_neighbour = std::ranges::count(recorded, file.inode, &FileIdentity::inode) == 0 &&
                              neighbours && neighbours->contains({file.inode, file.mtime_ns});
  return !is_recorded_at(file.mtime_ns) || is_a_neighbour;
}

}  // namespace blobcheck
