#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <algorithm>
#include <optional>
#include "base/stop_condition.h"
#include "domain/digest.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::repair {

// Opens the files that bytes are taken from, and remembers where none could be taken.
class SourceOpener {
 public:
  // Nothing if it is refused. Throws platform::Error.
  std::optional<platform::File> open(const Path& path) {
    try {
      return platform::open_guarded(path);
    } catch (const platform::SymlinkRefused& refusal) {
      remember(refusal);
      return std::nullopt;
    }
  }

  void remember(const platform::SymlinkRefused& refusal) {
    if (std::find(refusals_.begin(), refusals_.end(), refusal.message()) == refusals_.end()) {
      refusals_.push_back(refusal.message());
    }
  }

  void note_problem(const Failure& failure) {
    if (first_problem_.empty()) {
      first_problem_ = failure.message();
    }
  }

  // Why some file could not be searched. Empty if all could.
  [[nodiscard]] const std::string& first_problem() const { return first_problem_; }
  // Each once.
  [[nodiscard]] const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  std::vector<std::string> refusals_;
  std::string first_problem_;
};

struct SizedFile {
  Path path;
  std::uint64_t size = 0;
};

// The files below the user's other stores and directories. They are listed when first asked for,
// which throws Stopped if time runs out.
class ForeignFiles {
 public:
  ForeignFiles(std::vector<Path> from, SourceOpener& opener, StopCondition stop)
      : from_(std::move(from)), opener_(opener), stop_(std::move(stop)) {}

  const std::vector<SizedFile>& all();
  // Those whose path ends in this file name, or in these names with slashes between them.
  std::vector<SizedFile> called(const std::string& ending);
  // Those whose path has the digest in it, in one piece or with its first digits split off as
  // directories.
  std::vector<SizedFile> named_by(const Digest& digest);
  std::vector<SizedFile> of_size(std::uint64_t size);

 private:
  // Device and inode.
  using DirectoryKey = std::pair<std::uint64_t, std::uint64_t>;

  void add(const Path& path, std::set<DirectoryKey>& seen);
  template <typename Key>
  std::vector<SizedFile> look_up(const std::multimap<Key, std::size_t>& index, const Key& key);

  std::vector<Path> from_;
  SourceOpener& opener_;
  StopCondition stop_;
  bool is_listed_ = false;
  std::vector<SizedFile> files_;
  std::multimap<std::string, std::size_t> by_reversed_path_;
  std::multimap<std::string, std::size_t> by_last_digits_;
  std::multimap<std::uint64_t, std::size_t> by_size_;
};

}  // namespace blobcheck::repair
