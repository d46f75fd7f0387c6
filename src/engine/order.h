#pragma once

#include <vector>

#include "engine/job.h"
#include "state/stamp.h"

namespace blobcheck::engine {

// The order in which to read. Blobs that failed last time come first, then the small ones, then
// the large. In a run that may be cut short, small blobs start where the last run stopped and large
// ones with those tried longest ago, so that such runs cover a store in turn; and if it is quick,
// no large blob comes before the small ones unless it is their turn.
void put_in_order(std::vector<Task*>& tasks, const state::ResumeCursor& cursor,
                  const Context& context);

// Where the next run should start, given the order that this one took and how far it came.
state::ResumeCursor next_cursor(const std::vector<Task*>& tasks, const state::ResumeCursor& cursor,
                                const Context& context);

}  // namespace blobcheck::engine
