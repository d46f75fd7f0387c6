#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "platform/open_gate.h"
#include "watch/knowledge.h"
#include "watch/options.h"

namespace blobcheck::watch {

using FileKey = std::pair<std::uint64_t, std::uint64_t>;

inline FileKey key_of(const platform::FileInfo& file) {
  return {file.device, file.identity.inode};
}

// Answers opens, on a thread that waits for nothing else. It allows those of verified files, and
// holds the rest for the loop to decide, but never past the deadline. Other programs wait for it,
// so it keeps the system's time whatever Clock the loop has.
class Guard {
 public:
  struct Update {
    enum class Kind : std::uint8_t { held, allowed, denied };

    Kind kind = Kind::held;
    HeldOpen open;
    std::string why_no_verdict;  // Empty unless the guard had to decide by itself.
  };

  // Throws Failure.
  Guard(GuardOptions options, std::function<void()> on_update);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  void cover(const Path& path) { gate_.cover(path); }
  // Only for opens whose path ends so. The same bytes are corrupt under another blob's name.
  void add_verified(const platform::FileInfo& file, const std::string& path_end);
  void remove_verified(const platform::FileInfo& file);

  std::vector<Update> take_updates();
  void decide(std::uint64_t open, OpenDecision decision);

  [[nodiscard]] bool is_answering() const;
  // From now on every open goes ahead.
  void lift();

 private:
  struct Waiting {
    platform::WaitingOpen open;
    HeldOpen held;
    bool is_damaged = false;
  };
  struct VerifiedFile {
    FileIdentity identity;
    std::set<std::string> path_ends;
  };
  using Queue = std::map<std::uint64_t, Waiting>;  // Oldest first.

  void run(const std::stop_token& stop);
  void receive(platform::WaitingOpen open);
  [[nodiscard]] bool is_verified(const platform::FileInfo& file, const Path& path);
  void apply(Queue::iterator waiting, OpenDecision decision);
  void end(Queue::iterator waiting, bool is_allowed, std::string why_no_verdict = {});
  void end_overdue();
  void post(Update update);

  const GuardOptions options_;
  const std::function<void()> on_update_;
  platform::OpenGate gate_;
  const std::size_t most_waiting_;
  Queue waiting_;  // Only the answering thread uses it.
  std::uint64_t last_id_ = 0;
  std::atomic<Moment> last_turn_{Moment::clock::now()};

  std::mutex mutex_;  // For the three below. Nobody makes a system call while holding it.
  std::map<FileKey, VerifiedFile> verified_;
  std::vector<Update> updates_;
  std::vector<std::pair<std::uint64_t, OpenDecision>> decisions_;

  std::jthread thread_;
};

}  // namespace blobcheck::watch
