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
#include "watch/options.h"
#include "watch/timing.h"

namespace blobcheck::watch {

using FileKey = std::pair<std::uint64_t, std::uint64_t>;

inline FileKey key_of(const platform::FileInfo& file) {
  return {file.device, file.identity.inode};
}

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

// Answers opens, on a thread that waits for nothing else. It lets through the files that were
// vouched for, and holds the rest for the loop to decide, but never past the deadline.
class Guard {
 public:
  struct News {
    enum class Kind : std::uint8_t { held, went_ahead, refused };

    Kind kind = Kind::held;
    HeldOpen open;
    Message why_no_verdict;  // Empty unless the guard had to decide by itself.
  };

  enum class Word : std::uint8_t {
    ask_again,  // It goes ahead if it is vouched for by now, and is otherwise news again.
    let_through,
    refuse,
    refuse_at_deadline,
  };

  // Throws Failure.
  Guard(GuardOptions options, std::function<void()> on_news);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  void cover(const Path& path) { gate_.cover(path); }
  // Only for opens whose path ends so. The same bytes are wrong under another blob's name.
  void vouch_for(const platform::FileInfo& file, const std::string& path_end);
  void forget(const platform::FileInfo& file);

  std::vector<News> take_news();
  void say(std::uint64_t open, Word word);
  [[nodiscard]] bool is_answering() const;
  // From now on every open goes ahead.
  void lift();

 private:
  struct Waiting {
    platform::WaitingOpen open;
    HeldOpen told;
    bool is_damaged = false;
  };
  struct Vouched {
    FileIdentity identity;
    std::set<std::string> path_ends;
  };
  using Queue = std::map<std::uint64_t, Waiting>;  // Oldest first.

  void run(const std::stop_token& stop);
  void take_in(platform::WaitingOpen open);
  [[nodiscard]] bool is_vouched_for(const platform::FileInfo& file, const Path& path);
  void obey(Queue::iterator waiting, Word word);
  void end(Queue::iterator waiting, bool may_go_ahead, Message why_no_verdict = {});
  void give_up_on_overdue();
  void post(News news);

  const GuardOptions options_;
  const std::function<void()> on_news_;
  platform::OpenGate gate_;
  const std::size_t most_waiting_;
  Queue waiting_;  // The answering thread's alone.
  std::uint64_t last_id_ = 0;
  std::atomic<Moment> last_turn_{Clock::now()};

  std::mutex mutex_;  // For the three below. Nobody makes a system call with it.
  std::map<FileKey, Vouched> vouched_;
  std::vector<News> news_;
  std::vector<std::pair<std::uint64_t, Word>> words_;

  std::jthread thread_;
};

}  // namespace blobcheck::watch
