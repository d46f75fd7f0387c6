#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "engine/engine.h"
#include "repair/sources/source.h"
#include "repair/sources/source_opener.h"

namespace blobcheck::repair {

// Finds a blob's bytes on this machine. Names only decide what is tried first.
class LocalFiles final : public Source {
 public:
  // `from` holds the user's other stores, folders and files.
  LocalFiles(std::vector<Path> from, SourceOpener& opener, engine::Engine& engine)
      : from_(std::move(from)), opener_(opener), engine_(engine) {}

  std::unique_ptr<Offer> offer(const WantedBlob& wanted) override;

  // Why some file could not be searched. Empty if all could.
  [[nodiscard]] const Message& first_problem() const { return first_problem_; }

 private:
  // A file whose first `length` bytes may be the blob.
  struct Candidate {
    Path path;
    std::uint64_t length = 0;
  };
  // Device and inode.
  using FolderKey = std::pair<std::uint64_t, std::uint64_t>;
  // Device, inode and change time.
  using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::int64_t>;

  std::optional<Candidate> find(const WantedBlob& wanted);
  void index(const Path& path, std::set<FolderKey>& seen);
  std::vector<Candidate> foreign_candidates(const WantedBlob& wanted);
  bool provides(const Candidate& candidate, const Digest& digest);
  bool has_digest(const platform::File& file, const Digest& digest);
  bool starts_with(const platform::File& file, std::uint64_t length, const Digest& digest);
  void note_problem(const Failure& failure);

  std::vector<Path> from_;
  SourceOpener& opener_;
  engine::Engine& engine_;
  std::optional<std::multimap<std::uint64_t, Path>> foreign_by_size_;
  std::map<std::pair<FileKey, Algorithm>, Digest> content_of_;
  Message first_problem_;
};

}  // namespace blobcheck::repair
