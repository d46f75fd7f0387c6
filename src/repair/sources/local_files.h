#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "platform/file.h"
#include "domain/inventory.h"
#include "engine/engine.h"

namespace blobcheck::repair {

// A file whose first `length` bytes have been seen to be the blob.
struct LocalSource {
  std::string path;
  std::uint64_t length = 0;
};

// Finds a blob's bytes on this machine. Names only decide what is tried first.
class LocalFiles {
 public:
  // `from` holds the user's other stores, folders and files.
  LocalFiles(std::vector<std::string> from, engine::Engine& engine)
      : from_(std::move(from)), engine_(engine) {}

  // `own_files` are the store's candidates, cheapest first; of one that is too long, the start is
  // tried. With no declared size, `likely_size` guides the search. Throws Interrupted.
  std::optional<LocalSource> find(const Blob& blob, const std::vector<std::string>& own_files,
                                  std::optional<std::uint64_t> size, std::uint64_t likely_size);

  // What could not be searched.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  // Nothing if root may not take bytes from there, which `refusals` then tells. Throws platform::Error.
  std::optional<platform::File> open(const std::string& path);
  [[nodiscard]] const std::set<std::string>& refusals() const { return refusals_; }

 private:
  // Device, inode and change time.
  using FileKey = std::tuple<std::uint64_t, std::uint64_t, std::int64_t>;

  void index(const std::string& path, std::set<std::pair<std::uint64_t, std::uint64_t>>& seen);
  std::vector<LocalSource> foreign_candidates(const Blob& blob, std::optional<std::uint64_t> size,
                                              std::uint64_t likely_size);
  bool provides(const LocalSource& source, const Digest& digest);
  bool holds(const platform::File& file, const Digest& digest);
  bool starts_with(const platform::File& file, std::uint64_t length, const Digest& digest);

  std::vector<std::string> from_;
  engine::Engine& engine_;
  std::optional<std::multimap<std::uint64_t, std::string>> foreign_by_size_;
  std::map<std::pair<FileKey, Algorithm>, Digest> content_of_;
  std::vector<std::string> problems_;
  std::set<std::string> refusals_;
};

}  // namespace blobcheck::repair
