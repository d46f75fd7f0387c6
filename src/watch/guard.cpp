#include "watch/guard.h"

#include <algorithm>
#include <utility>

#include "domain/messages/watching.h"
#include "platform/error.h"
#include "platform/limits.h"
#include "platform/writers.h"

namespace blobcheck::watch {
namespace {

constexpr std::chrono::milliseconds kLongestGuardSleep{1000};

std::optional<platform::FileInfo> info_behind(const platform::WaitingOpen& open) {
  try {
    return open.file.info();
  } catch (const platform::Error&) {
    return std::nullopt;  // The open will meet the same fault.
  }
}

// An open for writing counts as a writer while it waits.
bool is_about_to_be_filled(const platform::WaitingOpen& open, const platform::FileInfo& file) {
  return file.size() == 0 && (open.is_newer_than(kQuietTime) ||
                              platform::writers_of(open.file) == platform::Writers::some);
}

}  // namespace

Guard::Guard(GuardOptions options, std::function<void()> on_news)
    : options_(options),
      on_news_(std::move(on_news)),
      most_waiting_(platform::open_file_limit() / 2),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Guard::~Guard() {
  lift();
}

void Guard::lift() {
  thread_.request_stop();
  gate_.lift();
  gate_.wake();
}

void Guard::vouch_for(const platform::FileInfo& file, const std::string& path_end) {
  const std::lock_guard lock(mutex_);
  Vouched& known = vouched_[key_of(file)];
  if (known.identity != file.identity) {
    known = {file.identity};
  }
  known.path_ends.insert(path_end);
}

void Guard::forget(const platform::FileInfo& file) {
  const std::lock_guard lock(mutex_);
  if (const auto known = vouched_.find(key_of(file));
      known != vouched_.end() && known->second.identity == file.identity) {
    vouched_.erase(known);
  }
}

bool Guard::is_vouched_for(const platform::FileInfo& file, const Path& path) {
  const std::lock_guard lock(mutex_);
  const auto known = vouched_.find(key_of(file));
  if (known == vouched_.end() || known->second.identity != file.identity) {
    return false;
  }
  return std::ranges::any_of(known->second.path_ends,
                             [&](const std::string& end) { return path.string().ends_with(end); });
}

std::vector<Guard::News> Guard::take_news() {
  const std::lock_guard lock(mutex_);
  return std::exchange(news_, {});
}

void Guard::say(std::uint64_t open, Word word) {
  {
    const std::lock_guard lock(mutex_);
    words_.emplace_back(open, word);
  }
  gate_.wake();
}

void Guard::post(News news) {
  {
    const std::lock_guard lock(mutex_);
    news_.push_back(std::move(news));
  }
  on_news_();
}

bool Guard::is_answering() const {
  return Clock::now() - last_turn_.load() < 3 * kLongestGuardSleep;
}

void Guard::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Moment now = last_turn_ = Clock::now();
    const auto left = waiting_.empty()
                          ? kLongestGuardSleep
                          : std::chrono::ceil<std::chrono::milliseconds>(
                                options_.deadline - (now - waiting_.begin()->second.told.since));
    if (auto open = gate_.next(std::clamp(left, {}, kLongestGuardSleep))) {
      take_in(std::move(*open));
    }
    std::unique_lock lock(mutex_);
    const auto words = std::exchange(words_, {});
    lock.unlock();
    for (const auto& [id, word] : words) {
      if (const auto waiting = waiting_.find(id); waiting != waiting_.end()) {
        obey(waiting, word);
      }
    }
    give_up_on_overdue();
  }
}

void Guard::take_in(platform::WaitingOpen open) {
  const auto file = open.is_by_this_process() ? std::nullopt : info_behind(open);
  const Path path = file ? open.path() : Path();
  if (!file || file->type != FileType::regular || is_vouched_for(*file, path) ||
      open.is_by_blobcheck() || is_about_to_be_filled(open, *file)) {
    gate_.answer(open, true);
    return;
  }
  const HeldOpen told{++last_id_,          *file,          path, open.pid, Clock::now(),
                      open.lasting_path(), open.birth_ns()};
  waiting_.emplace(told.id, Waiting{std::move(open), told});
  post({News::Kind::held, told});
}

void Guard::obey(Queue::iterator waiting, Word word) {
  if (word == Word::refuse_at_deadline) {
    waiting->second.is_damaged = true;
    return;
  }
  const auto file = word == Word::ask_again ? info_behind(waiting->second.open) : std::nullopt;
  if (file && !is_vouched_for(*file, waiting->second.told.path)) {
    waiting->second.told.file = *file;
    post({News::Kind::held, waiting->second.told});
  } else {
    end(waiting, word != Word::refuse);
  }
}

void Guard::end(Queue::iterator waiting, bool may_go_ahead, Message why_no_verdict) {
  gate_.answer(waiting->second.open, may_go_ahead);
  post({may_go_ahead ? News::Kind::went_ahead : News::Kind::refused, waiting->second.told,
        std::move(why_no_verdict)});
  waiting_.erase(waiting);
}

void Guard::give_up_on_overdue() {
  using about_watching::Plain;
  while (!waiting_.empty()) {
    const Waiting& oldest = waiting_.begin()->second;
    const bool is_overdue = Clock::now() - oldest.told.since >= options_.deadline;
    if (!is_overdue && waiting_.size() <= most_waiting_) {
      return;
    }
    end(waiting_.begin(), !oldest.is_damaged && !options_.is_strict,
        is_overdue ? Plain::no_verdict_in_time : Plain::too_many_opens);
  }
}

}  // namespace blobcheck::watch
