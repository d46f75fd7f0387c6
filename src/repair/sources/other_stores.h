#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "domain/inventory.h"

namespace blobcheck::repair {

// The files of all the stores of one run, as their listings give them. Safe to share.
class OtherStores {
 public:
  struct File {
    Path root;
    Path path;
    std::uint64_t size = 0;
  };

  explicit OtherStores(std::shared_ptr<ThreadPool> pool) : pool_(std::move(pool)) {}

  void add(const Inventory& store);

  // The files of other stores that may have this blob's bytes, likeliest first: those with its
  // digest, and then those with its name or one of these sizes whose digest says nothing. Each has
  // just answered a read. A store that does not answer is waited for only briefly, and only once.
  std::vector<File> candidates_for(const Inventory& store, const Blob& blob,
                                   const std::vector<std::uint64_t>& sizes);

 private:
  struct Listed {
    std::size_t store = 0;
    StorePath path;
    std::optional<Algorithm> algorithm;  // Of its digest, if it has one.
  };
  struct ListedStore {
    Path root;
    bool hangs = false;
  };

  std::vector<Listed> listed_like(const Inventory& store, const Blob& blob,
                                  const std::vector<std::uint64_t>& sizes);
  std::optional<File> try_to_read(const Listed& file);

  const std::shared_ptr<ThreadPool> pool_;
  std::mutex mutex_;  // For those below.
  std::vector<ListedStore> stores_;
  std::multimap<std::string, Listed> by_digest_;
  std::multimap<std::uint64_t, Listed> by_size_;  // Only model files.
  std::multimap<std::string, Listed> by_name_;    // Likewise.
};

}  // namespace blobcheck::repair
