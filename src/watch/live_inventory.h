#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "watch/scan.h"

namespace blobcheck::watch {

// The one inventory of a store, and what is known of each of its blobs. Every change to a blob goes
// through `edit`, which keeps the hash queues and the guard's list of verified files in step, so
// the loop never has to pass over all blobs to find its work.
class LiveInventory {
 public:
  using Queue = std::set<std::pair<Moment, StorePath>>;  // By the earliest time of the hash.

  enum class Update : std::uint8_t { nothing_new, changed, needs_review, needs_full_scan };

  explicit LiveInventory(Tasks& tasks) : tasks_(tasks) {}

  // Takes the inventory of a full scan, and returns whether anything changed.
  bool replace(StoreScan& scan, Moment seen_at);
  // Takes that of a partial scan, unless it returns `needs_full_scan`.
  Update merge(StoreScan& scan, Moment seen_at);
  void clear();

  // For a task. Until `end_loan`, a change is made to a copy.
  std::shared_ptr<const Inventory> lend();
  void end_loan() { is_lent_ = false; }

  void edit(const StorePath& path, const std::function<void(TrackedBlob&)>& change);
  // Unless something newer is known. True if the file has changed.
  bool note_file(const StorePath& path, const std::optional<platform::FileInfo>& file,
                 Moment seen_at);
  void note_result(const StorePath& path, const HashResult& result, bool is_new);
  // The file is examined again, and hashed if it has changed.
  void mark_as_possibly_changed(const StorePath& path);
  void forget_results_for(const std::string& name);
  // True if that was not known.
  bool note_that_names_are_digests();

  [[nodiscard]] const Inventory& inventory() const { return *inventory_; }
  [[nodiscard]] const Blob& listed(const TrackedBlob& blob) const {
    return inventory_->blobs[blob.index];
  }
  // Null if it is no blob.
  [[nodiscard]] const TrackedBlob* find(const StorePath& path) const;
  // Of several paths of one file, that of the open is preferred.
  [[nodiscard]] std::optional<StorePath> path_of(const HeldOpen& open) const;
  [[nodiscard]] const std::unordered_map<StorePath, TrackedBlob>& blobs() const { return blobs_; }
  [[nodiscard]] const Queue& queue(HashQueue which) const {
    return queues_.at(static_cast<std::size_t>(which));
  }
  // Those that have a verdict and are not intact.
  [[nodiscard]] const std::set<StorePath>& failed() const { return failed_; }
  // How many are present and have no verdict.
  [[nodiscard]] std::size_t unhashed() const { return unhashed_; }

 private:
  Inventory& writable();
  void add_to_indexes(const StorePath& path, TrackedBlob& blob);
  void remove_from_indexes(const StorePath& path, TrackedBlob& blob);
  void suspect_renamed_files(StoreScan& scan) const;
  bool take(const Blob& listed, std::size_t index, const ScannedBlob& scanned, Moment seen_at);

  Tasks& tasks_;
  std::shared_ptr<Inventory> inventory_ = std::make_shared<Inventory>();
  bool is_lent_ = false;
  bool are_names_digests_ = false;
  std::unordered_map<StorePath, TrackedBlob> blobs_;

  std::array<Queue, kHashQueues> queues_;
  std::set<StorePath> failed_;
  std::size_t unhashed_ = 0;
  std::set<std::pair<FileKey, StorePath>> by_file_;  // Only with a guard.
};

}  // namespace blobcheck::watch
