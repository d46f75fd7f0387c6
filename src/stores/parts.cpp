#include "stores/parts.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

namespace blobcheck::stores {
namespace {

bool has_a_blob_of(Builder& whole, const Inventory& part, const StorePath& shared_directory) {
  return std::ranges::any_of(part.blobs, [&](const Blob& blob) {
    return blob.path.within(shared_directory) && whole.find_blob(blob.path) != nullptr;
  });
}

}  // namespace

void read_in_parts(Builder& builder, std::size_t count, const StorePath& shared_directory,
                   const std::function<void(Builder&, std::size_t)>& read) {
  if (builder.reading().threads.count <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      read(builder, index);
    }
    return;
  }
  std::mutex mutex;                        // For `builder`, and the two below.
  std::map<std::size_t, Builder> waiting;  // Parts that ended before an earlier one.
  std::size_t next = 0;
  ReadContext reading = builder.reading();
  if (reading.on_listed) {
    reading.on_listed = [&](const Path& directory, const std::vector<std::string>& names) {
      const std::lock_guard lock(mutex);
      builder.reading().on_listed(directory, names);
    };
  }
  const Path root = builder.root();
  std::atomic<std::size_t> started{0};
  reading.threads.for_each(count, [&](std::size_t /*any*/) {
    const std::size_t index = started++;  // Lowest first, so that few parts wait.
    Builder part(root, {}, reading);
    read(part, index);
    const std::lock_guard lock(mutex);
    waiting.emplace(index, std::move(part));
    while (auto ready = waiting.extract(next)) {
      if (has_a_blob_of(builder, ready.mapped().inventory(), shared_directory)) {
        read(builder, next);  // What is made of a shared blob depends on its earlier users.
      } else {
        builder.append(std::move(ready.mapped()));
      }
      ++next;
    }
  });
}

}  // namespace blobcheck::stores
