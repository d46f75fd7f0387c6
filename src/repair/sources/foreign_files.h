#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/stop_condition.h"
#include "domain/digest.h"
#include "repair/sources/source_opener.h"

namespace blobcheck::repair {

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
  std::vector<SizedFile> called(const std::string& file_name);
  // Those whose path has the digest in it, whole or with its first digits split off as directories.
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
  std::multimap<std::string, std::size_t> by_name_;
  std::multimap<std::string, std::size_t> by_last_digits_;
  std::multimap<std::uint64_t, std::size_t> by_size_;
};

}  // namespace blobcheck::repair
