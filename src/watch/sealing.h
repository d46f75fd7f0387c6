#pragma once

// `watch --seal`: which plain files are ready to be sealed, and what became of them. The sealing
// itself is that of the `seal` command.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "watch/knowledge.h"
#include "watch/live_inventory.h"
#include "watch/open_faults.h"
#include "watch/tasks.h"

namespace blobcheck::watch {

struct FileToSeal {
  StorePath path;
  FileIdentity identity;
  std::string model;
  Path directory;  // Of the list that gets its digest.
  std::optional<StorePath> moved_from;
};

struct SealResult {
  struct Try {
    FileToSeal file;
    bool is_sealed = false;
    std::string refusal;  // May be empty even so, if there is nothing to report.
    std::optional<Digest> earlier_digest;
  };

  std::vector<Try> tries;  // The other files are not complete yet, or must wait for the next batch.
  std::string error;
};

// One batch of these files, which are in order.
SealResult seal_complete_files(Resources& resources, const Path& root,
                               const std::vector<FileToSeal>& files, const RecentActivity& recent);

// The loop's side, for one store.
class SealQueue {
 public:
  SealQueue(Tasks& tasks, Path root) : tasks_(tasks), root_(std::move(root)) {}

  // After any change to what `update` looks at.
  void mark_as_stale() { is_stale_ = true; }
  void update(const LiveInventory& live, OpenFaults& faults,
              const std::map<StorePath, FileIdentity>& other_files);

  // Empty unless a batch is due. It is then running until `take`.
  std::vector<FileToSeal> start_batch(Turn& turn);
  // `result` is null if the task failed.
  void take(const SealResult* result);
  [[nodiscard]] bool is_running() const { return began_ != kNever; }

  // Whether sealing is about to put an end to this finding, which is then not worth an event.
  [[nodiscard]] bool will_settle(const Finding& finding) const;

 private:
  void add(FileToSeal file, std::map<StorePath, SealResult::Try>& earlier);
  void log(const SealResult::Try& one);

  Tasks& tasks_;
  const Path root_;
  bool is_stale_ = false;
  std::vector<FileToSeal> waiting_;
  std::set<std::string>
      expected_;  // Paths of those, and of sealed files that no scan has seen yet.
  std::map<StorePath, SealResult::Try> tried_;  // A file is not read again until it changes.
  Moment began_ = kNever;
  Backoff retry_;
  std::string logged_error_;
};

}  // namespace blobcheck::watch
