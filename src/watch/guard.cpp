#include "watch/guard.h"

#include <algorithm>
#include <utility>

#include "platform/error.h"
#include "platform/limits.h"
#include "platform/writers.h"
#include "watch/policy.h"

namespace blobcheck::watch {
namespace {

constexpr std::chrono::milliseconds kLongestGuardSleep{1000};

std::optional<platform::FileInfo> info_behind(const platform::WaitingOpen& open) {
  try {
    return open.file.info();
  } catch (const platform::Error&) {
    return std::nullopt;  // The open will meet the same error.
  }
}

// An open for writing counts as a writer while it waits.
bool is_about_to_be_filled(const platform::WaitingOpen& open, const platform::FileInfo& file) {
  return file.size() == 0 && (open.is_newer_than(policy::kQuietTime) ||
                              platform::writers_of(open.file) == platform::Writers::some);
}

}  // namespace

Guard::Guard(GuardOptions options, std::function<void()> on_update)
    : options_(options),
      on_update_(std::move(on_update)),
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

void Guard::add_verified(const platform::FileInfo& file, const std::string& path_end) {
  const std::lock_guard lock(mutex_);
  VerifiedFile& known = verified_[key_of(file)];
  if (known.identity != file.identity) {
    known = {file.identity};
  }
  known.path_ends.insert(path_end);
}

void Guard::remove_verified(const platform::FileInfo& file) {
  const std::lock_guard lock(mutex_);
  if (const auto known = verified_.find(key_of(file));
      known != verified_.end() && known->second.identity == file.identity) {
    verified_.erase(known);
  }
}

bool Guard::is_verified(const platform::FileInfo& file, const Path& path) {
  const std::lock_guard lock(mutex_);
  const auto known = verified_.find(key_of(file));
  if (known == verified_.end() || known->second.identity != file.identity) {
    return false;
  }
  return std::ranges::any_of(known->second.path_ends,
                             [&](const std::string& end) { return path.string().ends_with(end); });
}

std::vector<Guard::Update> Guard::take_updates() {
  const std::lock_guard lock(mutex_);
  return std::exchange(updates_, {});
}

void Guard::decide(std::uint64_t open, OpenDecision decision) {
  {
    const std::lock_guard lock(mutex_);
    decisions_.emplace_back(open, decision);
  }
  gate_.wake();
}

void Guard::post(Update update) {
  {
    const std::lock_guard lock(mutex_);
    updates_.push_back(std::move(update));
  }
  on_update_();
}

bool Guard::is_answering() const {
  return Moment::clock::now() - last_turn_.load() < 3 * kLongestGuardSleep;
}

void Guard::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Moment now = last_turn_ = Moment::clock::now();
    const auto left = waiting_.empty()
                          ? kLongestGuardSleep
                          : std::chrono::ceil<std::chrono::milliseconds>(
                                options_.deadline - (now - waiting_.begin()->second.held.since));
    if (auto open = gate_.next(std::clamp(left, {}, kLongestGuardSleep))) {
      receive(std::move(*open));
    }
    std::unique_lock lock(mutex_);
    const auto decisions = std::exchange(decisions_, {});
    lock.unlock();
    for (const auto& [id, decision] : decisions) {
      if (const auto waiting = waiting_.find(id); waiting != waiting_.end()) {
        apply(waiting, decision);
      }
    }
    end_overdue();
  }
}

void Guard::receive(platform::WaitingOpen open) {
  const auto file = open.is_by_this_process() ? std::nullopt : info_behind(open);
  const Path path = file ? open.path() : Path();
  if (!file || file->type != FileType::regular || is_verified(*file, path) ||
      open.is_by_blobcheck() || is_about_to_be_filled(open, *file)) {
    gate_.answer(open, true);
    return;
  }
  const HeldOpen held{++last_id_,          *file,          path, open.pid, Moment::clock::now(),
                      open.lasting_path(), open.birth_ns()};
  waiting_.emplace(held.id, Waiting{std::move(open), held});
  post({Update::Kind::held, held});
}

void Guard::apply(Queue::iterator waiting, OpenDecision decision) {
  if (decision == OpenDecision::deny_at_deadline) {
    waiting->second.is_damaged = true;
    return;
  }
  const auto file =
      decision == OpenDecision::check_again ? info_behind(waiting->second.open) : std::nullopt;
  if (file && !is_verified(*file, waiting->second.held.path)) {
    waiting->second.held.file = *file;
    post({Update::Kind::held, waiting->second.held});
  } else {
    end(waiting, decision != OpenDecision::deny);
  }
}

void Guard::end(Queue::iterator waiting, bool is_allowed, std::string why_no_verdict) {
  gate_.answer(waiting->second.open, is_allowed);
  post({is_allowed ? Update::Kind::allowed : Update::Kind::denied, waiting->second.held,
        std::move(why_no_verdict)});
  waiting_.erase(waiting);
}

void Guard::end_overdue() {
  while (!waiting_.empty()) {
    const Waiting& oldest = waiting_.begin()->second;
    const bool is_overdue = Moment::clock::now() - oldest.held.since >= options_.deadline;
    if (!is_overdue && waiting_.size() <= most_waiting_) {
      return;
    }
    end(waiting_.begin(), !oldest.is_damaged && !options_.is_strict,
        is_overdue
            ? "the file could not be verified within the --deadline"
            : "the file was not verified, because too many other opens were already waiting");
  }
}

}  // namespace blobcheck::watch
