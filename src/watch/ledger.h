#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "watch/inspection.h"
#include "watch/look.h"

namespace blobcheck::watch {

struct TrackedBlob {
  enum class Reading : std::uint8_t { no, in_batch, alone };

  std::size_t index = 0;  // In the inventory.
  Digest digest;
  std::optional<platform::FileInfo> file;
  Moment seen_since = kLongAgo;  // As it is now.
  Moment seen_last = kLongAgo;
  std::optional<Judgement> judgement;  // Perhaps of an earlier state of the file.
  Moment judged_at = kLongAgo;
  std::optional<FileIdentity> last_intact;
  // For the guard, as in SeenBlob.
  std::string path_end;
  std::optional<FailedRead> failure;
  bool was_restored = false;
  bool needs_look = false;  // We may have changed it ourselves.
  bool needs_own_task = false;
  Reading reading = Reading::no;
  Moment next_reading = kLongAgo;
  Pauses pauses;  // Between reads that prove nothing.

  [[nodiscard]] bool is_judged() const {
    return !needs_look && file && judgement && file->is_unchanged(judgement->outcome.info);
  }
  [[nodiscard]] bool is_intact() const { return is_judged() && judgement->outcome.is_intact(); }
};

// The blobs of one store, and what is known of each. It keeps the guard's word in step with that.
class Ledger {
 public:
  explicit Ledger(Guard* guard) : guard_(guard) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() = default;

  // Whether any blob came, went or changed. What was read before `oldest_ns` is read again.
  bool take(const StoreView& view, Moment seen_at, std::int64_t oldest_ns);
  // Unless something newer is known. True if it has changed.
  bool note(const StorePath& path, const std::optional<platform::FileInfo>& file, Moment seen_at);
  void judge(const StorePath& path, Judgement judgement);
  void doubt(const StorePath& path);
  void note_repair(const StorePath& path);
  void look_again(const StorePath& path);
  void doubt_those_named(const std::string& name);
  void clear();

  // Null if it is not tracked.
  TrackedBlob* find(const StorePath& path);
  // Of several names of one file, that of the open is preferred.
  [[nodiscard]] std::optional<StorePath> path_of(const HeldOpen& open) const;
  [[nodiscard]] const std::map<StorePath, TrackedBlob>& all() const { return blobs_; }
  // Those that are there, and not known to be intact.
  [[nodiscard]] const std::set<StorePath>& unsettled() const { return unsettled_; }

 private:
  template <typename Change>
  void change(const StorePath& path, TrackedBlob& blob, const Change& apply);
  void suspect_renamed_files(const StoreView& view);

  Guard* guard_;
  std::map<StorePath, TrackedBlob> blobs_;
  std::set<std::pair<FileKey, StorePath>> by_file_;
  std::set<StorePath> unsettled_;
};

}  // namespace blobcheck::watch
