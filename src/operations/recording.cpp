#include "operations/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "base/units.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "state/history.h"

namespace blobcheck::operations {
namespace {

constexpr std::chrono::seconds kTimeToRecord{3};

std::string record_in_time(const Runtime& runtime, Supervisor& supervisor,
                           state::HistoryUpdate update, std::vector<Path> given) {
  const Path& directory = *runtime.parts().state_directory;
  auto recording = supervisor.start(
      [directory, shared = std::make_shared<state::HistoryUpdate>(std::move(update)),
       given = std::move(given)] {
        std::vector<Path> absolute;
        std::ranges::transform(given, std::back_inserter(absolute), platform::absolute_path);
        shared->search = state::search_of(absolute, shared->news);
        return state::record(directory, *shared).problem;
      });
  // A call that was given up because a store hangs still gets a moment, to record just that.
  Supervisor briefly(runtime, {.deadline = std::chrono::seconds(0)});
  const bool is_done =
      supervisor.stop().is_given_up()
          ? briefly.wait_for_turn(recording.done, std::nullopt)
          : supervisor.wait_for_turn(recording.done, Supervisor::Clock::now() + kTimeToRecord);
  if (!is_done) {
    return fmt::format("{} did not answer in time (`blobcheck status` may not show this result)",
                       directory);
  }
  try {
    return recording.take();
  } catch (const Failure& failure) {
    return failure.message();
  } catch (const std::bad_alloc&) {
    return "there was not enough memory to update the history";
  }
}

}  // namespace

std::string record_run(const Runtime& runtime, Supervisor& supervisor, const Request& request,
                       const Report& report) {
  const std::int64_t now_ns = platform::nanoseconds_since_1970();
  // With these, a run may pass over a store in a path, or find none where one is.
  const bool is_filtered = !request.models.empty() || request.shard || !request.stores.kind.empty();
  state::HistoryUpdate update;
  for (const StoreReport& store : report.stores) {
    if (!store.kind.empty() || !is_filtered) {
      update.news.push_back(state::news_of(store, now_ns));
      std::ranges::move(state::events_in(store, now_ns / kNanosPerSecond),
                        std::back_inserter(update.events));
    }
  }
  if (update.news.empty()) {
    return {};
  }
  return record_in_time(runtime, supervisor, std::move(update),
                        is_filtered ? std::vector<Path>() : request.stores.paths);
}

std::string record_restores(const Runtime& runtime, Supervisor& supervisor,
                            const QuarantineReport& report) {
  state::HistoryUpdate update;
  for (const QuarantineListing& listing : report.stores) {
    if (std::ranges::count(listing.entries, QuarantineEntry::Fate::restored,
                           &QuarantineEntry::fate) > 0) {
      update.news.push_back({.kind = state::News::Kind::changed,
                             .path = listing.real_store,
                             .time_ns = platform::nanoseconds_since_1970()});
    }
  }
  return update.news.empty() ? "" : record_in_time(runtime, supervisor, std::move(update), {});
}

}  // namespace blobcheck::operations
