#include "engine/order.h"

#include <algorithm>
#include <tuple>

#include "engine/stamps.h"

namespace blobcheck::engine {

void put_in_order(std::vector<Task*>& tasks, const state::ResumeCursor& cursor,
                  const Context& context) {
  const auto usual = std::stable_partition(tasks.begin(), tasks.end(),
                                           [&](Task* task) { return is_urgent(*task, context); });
  const auto large =
      std::stable_partition(usual, tasks.end(), [](Task* task) { return !task->is_large; });

  const auto longest_ago = [](const Task* a, const Task* b) {
    const auto rank = [](const Task* task) {
      return std::tuple(task->is_large, task->stamp ? task->stamp->tried_ns : 0, task->size());
    };
    return rank(a) < rank(b);
  };
  std::stable_sort(tasks.begin(), usual, longest_ago);
  if (!context.stop.deadline()) {
    // The longest streams set the end of the run, so they start first.
    std::stable_sort(large, tasks.end(), [](Task* a, Task* b) { return a->size() > b->size(); });
    return;
  }
  std::stable_sort(large, tasks.end(), longest_ago);
  std::sort(usual, large, [&](const Task* a, const Task* b) {
    const auto rank = [&](const Task* task) {
      return std::pair(task->target->path.text() < cursor.resume_at,
                       std::string_view(task->target->path.text()));
    };
    return rank(a) < rank(b);
  });
  if (cursor.large_blobs_first) {
    std::rotate(usual, large, tasks.end());
  } else if (context.settings.quick) {
    // Confirming one huge blob may take many runs, and none of them should skip the small ones.
    const auto urgent_large =
        std::find_if(tasks.begin(), usual, [](Task* task) { return task->is_large; });
    std::rotate(urgent_large, usual, large);
  }
}

state::ResumeCursor next_cursor(const std::vector<Task*>& tasks, const state::ResumeCursor& cursor,
                                const Context& context) {
  const auto is_left = [](const Task* task) {
    return task->outcome->status == Outcome::Status::not_reached;
  };
  const auto small = std::find_if(tasks.begin(), tasks.end(), [&](const Task* task) {
    return !task->is_large && is_left(task) && !is_urgent(*task, context);
  });
  if (small == tasks.end()) {
    return {};
  }
  // If the small blobs alone use up a run, they and the large ones take turns.
  const bool large_are_waiting = std::any_of(tasks.begin(), tasks.end(), [&](const Task* task) {
    return task->is_large && is_left(task);
  });
  return {(*small)->target->path.text(), large_are_waiting && !cursor.large_blobs_first};
}

}  // namespace blobcheck::engine
