#pragma once

#include <cstddef>
#include <functional>

namespace blobcheck::engine {

// Calls `work` once for each of `workers` threads, and returns when all have. The calls may also
// run one after another, so none may wait for another to start.
void on_each_worker(std::size_t workers, const std::function<void()>& work);

// Calls `work` with each index below `count`.
void for_each_index(std::size_t workers, std::size_t count,
                    const std::function<void(std::size_t)>& work);

}  // namespace blobcheck::engine
