#pragma once

// What a watch knows, as plain data. policy.h decides from it.

#include <map>
#include <optional>
#include <string>

#include "domain/event.h"
#include "engine/outcome.h"
#include "watch/clock.h"

namespace blobcheck::watch {

struct Backoff {
  std::size_t failures = 0;
  Moment next_try = kLongAgo;
};

// The latest event for a file's name, within the last minute.
enum class LastWrite : std::uint8_t { unknown, not_closed, closed };

// What the events of one location have shown.
struct RecentActivity {
  struct Write {
    LastWrite state = LastWrite::unknown;
    Moment at;
  };

  Moment last_change = kLongAgo;
  Moment last_full_scan = kLongAgo;     // When the latest finished one began.
  std::map<std::string, Write> writes;  // By file name.

  [[nodiscard]] LastWrite last_write_to(const std::string& name) const {
    const auto found = writes.find(name);
    return found == writes.end() ? LastWrite::unknown : found->second.state;
  }
};

// What the loop has seen of a file, for deciding whether it is completely written.
struct FileHistory {
  std::optional<platform::FileInfo> file;
  Moment seen_since;
  LastWrite last_write = LastWrite::unknown;
  bool is_awaited = false;  // The guard holds an open of it.
};

struct WriteActivity {
  Moment quiet_since;
  Moment settled_at;  // A write after this is sure to change the file's times.
  bool is_being_written = false;
};

// It holds for as long as the file stays as `outcome.info` describes it.
struct HashResult {
  engine::Outcome outcome;
  std::int64_t read_ns = 0;  // When the read began, in nanoseconds since 1970.
  Moment quiet_since;
  bool is_being_written = false;
  bool was_restored = false;

  [[nodiscard]] bool is_inconclusive() const {
    return outcome.status == engine::Outcome::Status::unreadable ||
           outcome.status == engine::Outcome::Status::unstable;
  }
};

// It counts against the file until a later read verifies it, whatever happens to the file's times.
struct FailedRead {
  FileIdentity file;
  bool had_wrong_bytes = false;
};

// Each has tasks of its own, so that none waits for another.
enum class HashQueue : std::uint8_t { awaited, new_small, new_large, old_small, old_large };
constexpr std::size_t kHashQueues = 5;

// There is one for each blob of a store, so its size counts.
struct TrackedBlob {
  enum class Hashing : std::uint8_t { no, in_batch, alone };

  std::size_t index = 0;      // In the inventory.
  std::size_t use_count = 0;  // A symlink that leads to another blob changes only this.
  std::optional<platform::FileInfo> file;  // Nothing if it is absent.
  Moment seen_since = kLongAgo;            // In its present state.
  Moment seen_last = kLongAgo;
  std::optional<HashResult> result;  // Perhaps for an earlier state of the file.
  Moment hashed_at = kLongAgo;
  std::int64_t scrubbed_ns = 0;  // When it was last read from the disk itself. 0 if unknown.
  Backoff retry;                 // `next_try` is the earliest time of its next hash.
  std::optional<HashQueue> queue;
  Hashing hashing = Hashing::no;
  bool may_have_changed = false;  // For instance by a repair.
  bool needs_own_task = false;

  // For the guard.
  bool was_restored = false;
  std::string path_end;  // How the path of an open of this blob ends.
  std::optional<FileIdentity> last_intact;
  std::optional<FailedRead> failed_read;

  [[nodiscard]] bool has_verdict() const {
    return !may_have_changed && file && result && file->is_unchanged(result->outcome.info);
  }
  [[nodiscard]] bool is_intact() const { return has_verdict() && result->outcome.is_intact(); }
};

// One thing that is wrong in a store, from when it is first seen until it is gone.
struct OpenFault {
  Finding finding;
  bool is_from_hash = false;  // Or else a review found it.
  bool has_writer = false;    // It did not verify, but is still open for writing.
  bool must_stay = false;     // A licence or a restored blob, which the application may still use.
  bool is_of_plain_file = false;
  Moment since = kLongAgo;
  Moment listed_at = kLongAgo;  // When the latest full scan began of which a review found it.
  std::optional<FindingKind> reported_as;

  Moment repair_due_since = kNever;
  bool needs_server = false;  // No source on this machine could repair it.
  bool is_being_repaired = false;
  bool is_repaired = false;  // A hash or a scan has yet to confirm that.
  bool was_quarantined = false;
  std::optional<Finding> after_failed_repair;
  Moment last_try_ended = kLongAgo;
  std::size_t temporary_failures = 0;  // In a row, such as a lock that another program holds.
  Backoff retry;

  // People edit, move and delete plain files on purpose.
  [[nodiscard]] bool is_users_doing() const {
    const bool was_removed = is_of_plain_file && (finding.kind == FindingKind::missing ||
                                                  finding.kind == FindingKind::not_a_file);
    return finding.is_users_change() || was_removed;
  }
};

struct HeldOpen {
  std::uint64_t id = 0;
  platform::FileInfo file;
  Path path;  // In a container, only its end is the same as ours.
  std::int64_t pid = 0;
  Moment since;
  Path lasting_path;
  std::int64_t birth_ns = 0;  // Of the file. 0 if it is unknown.

  [[nodiscard]] std::string name() const { return path.filename().string(); }
};

enum class OpenDecision : std::uint8_t {
  check_again,  // Allow it if the file is verified as it is now, and otherwise ask the loop again.
  allow,
  deny,
  deny_at_deadline,
};

// An open that the loop has yet to decide.
struct PendingOpen {
  HeldOpen held;
  Moment received_at;  // The loop then had every event that came before the open.
  Event subject;       // What to report if it is denied or goes ahead unverified.
  bool is_matched = false;
  bool needs_own_verdict = false;  // If the file is renamed or replaced meanwhile.
  bool is_being_probed = false;
  std::optional<OpenDecision> decision_of_probe;
  bool is_being_tested_for_zeros = false;
  std::optional<bool> is_all_zero;  // Only asked of a plain file that was written to.
  bool has_waited = false;
  bool is_damaged = false;
  std::string evidence_of_damage;  // Short of a verdict. It decides if none comes in time.
  bool has_no_verdict = false;
  bool is_decided = false;

  [[nodiscard]] bool is_suspect() const { return is_damaged || !evidence_of_damage.empty(); }
};

}  // namespace blobcheck::watch
