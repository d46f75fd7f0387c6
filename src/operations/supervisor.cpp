#include "operations/supervisor.h"

namespace blobcheck::operations {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 20ms;
constexpr auto kProgressInterval = 200ms;
// Work that moves no byte for this long may hang, and is not waited for while other work is due.
constexpr auto kSilence = 250ms;

}  // namespace

Supervisor::Supervisor(const Runtime& runtime, const Call& call)
    : pool_(runtime.parts().pool), stop_(call.stop, call.deadline), observer_(call.observer) {}

bool Supervisor::wait_unless(const std::future<void>& done,
                             const std::function<bool()>& gives_way) {
  while (done.wait_for(stop_.is_given_up() ? 0ms : kPollInterval) != std::future_status::ready) {
    if (stop_.is_given_up() || gives_way()) {
      return false;
    }
    if (observer_ != nullptr && Clock::now() - last_update_ >= kProgressInterval) {
      last_update_ = Clock::now();
      for (const std::string& notice : meter_->take_notices()) {
        observer_->on_notice(notice);
      }
      observer_->on_progress({meter_->activity, meter_->done, meter_->total});
    }
  }
  return true;
}

bool Supervisor::wait(const std::future<void>& done) {
  return wait_unless(done, [] { return false; });
}

bool Supervisor::wait_for_turn(const std::future<void>& done,
                               std::optional<Clock::time_point> turn_ends) {
  std::uint64_t bytes_seen = meter_->done;
  Clock::time_point last_progress = Clock::now();
  return wait_unless(done, [&] {
    const Clock::time_point now = Clock::now();
    if (const std::uint64_t bytes = meter_->done; bytes != bytes_seen) {
      bytes_seen = bytes;
      last_progress = now;
    }
    return now - last_progress > kSilence && (stop_.is_met() || (turn_ends && now > *turn_ends));
  });
}

std::optional<Supervisor::Clock::time_point> Supervisor::end_of_share(std::size_t shares) const {
  if (!stop_.deadline()) {
    return std::nullopt;
  }
  const Clock::time_point now = Clock::now();
  return now + (*stop_.deadline() - now) / static_cast<Clock::rep>(shares);
}

}  // namespace blobcheck::operations
