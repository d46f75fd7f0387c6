#include "operations/store_finder.h"

#include "operations/store_job.h"

namespace blobcheck::operations {

StoreFinder::StoreFinder(Supervisor& supervisor, const stores::Selection& selection)
    : supervisor_(supervisor) {
  auto lookups = supervisor.run([selection] { return stores::plan_lookups(selection); });
  if (!lookups) {
    unchecked_.push_back(unchecked_store(".", kStoreHangs));
    return;
  }
  last_resort_ = std::move(lookups->if_none_is_found);
  for (std::size_t i = 0; i < lookups->each.size(); ++i) {
    start(lookups->each[i], lookups->each.size() - i + 1);
  }
}

void StoreFinder::start(const stores::Lookup& lookup, std::size_t shares) {
  if (supervisor_.stop().is_overdue()) {
    unchecked_.push_back(unchecked_store(lookup.location, kStoreNotListed));
    return;
  }
  if (auto store = lookup.take_known ? lookup.take_known() : std::nullopt) {
    waiting_.push_back({.location = lookup.location, .known = std::move(store)});
    return;
  }
  const auto find = [find = lookup.find, stop = supervisor_.stop()] { return find(stop); };
  waiting_.push_back({lookup.location, supervisor_.start(find)});
  if (supervisor_.wait_for_turn(waiting_.back().answer.done, supervisor_.end_of_share(shares)) ||
      !lookup.find_nearest || supervisor_.stop().is_met()) {
    return;
  }
  const auto find_nearest = [find = lookup.find_nearest, stop = supervisor_.stop()] {
    return find(stop);
  };
  waiting_.push_back({lookup.location, supervisor_.start(find_nearest), true});
  supervisor_.wait_for_turn(waiting_.back().answer.done, Supervisor::Clock::now());
}

void StoreFinder::take_answers(std::size_t given) {
  std::erase_if(waiting_, [&](Waiting& lookup) {
    if (lookup.known) {
      found_.push_back(std::move(*lookup.known));
      return true;
    }
    if (!lookup.answer.is_done()) {
      return false;
    }
    try {
      const std::vector<stores::Store> stores = lookup.answer.take();
      found_.insert(found_.end(), stores.begin(), stores.end());
    } catch (const Stopped&) {
      if (!lookup.is_spare) {
        unchecked_.push_back(unchecked_store(lookup.location, kStoreNotListed));
      }
    } catch (const std::bad_alloc&) {
      unchecked_.push_back(unchecked_store(lookup.location, kOutOfMemory));
    }
    return true;
  });
  found_ = stores::without_repeats(std::move(found_), given);
}

std::vector<stores::Store> StoreFinder::next() {
  const std::size_t given = found_.size();
  for (take_answers(given); found_.size() == given; take_answers(given)) {
    if (found_.empty() && has_heard_from_all() && last_resort_) {
      start(*std::exchange(last_resort_, std::nullopt), 1);
    } else if (waiting_.empty() || supervisor_.stop().is_given_up()) {
      break;
    } else {
      supervisor_.wait_for_turn(waiting_.front().answer.done, Supervisor::Clock::now());
    }
  }
  return {found_.begin() + static_cast<std::ptrdiff_t>(given), found_.end()};
}

std::vector<StoreReport> StoreFinder::unchecked() const {
  std::vector<StoreReport> reports = unchecked_;
  for (const Waiting& lookup : waiting_) {
    if (!lookup.is_spare) {
      reports.push_back(unchecked_store(lookup.location, kStoreHangs));
    }
  }
  return reports;
}

}  // namespace blobcheck::operations
