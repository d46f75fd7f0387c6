#include "repair/sources/other_stores.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "platform/file.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"

namespace blobcheck::repair {
namespace {

// Its listing has just woken its disk.
constexpr std::chrono::seconds kPatienceWithOtherStore{2};

}  // namespace

void OtherStores::add(const Inventory& store) {
  struct ModelFile {
    const StorePath* path = nullptr;
    std::optional<Algorithm> algorithm;
    std::optional<std::int64_t> size;
  };
  std::vector<ModelFile> models;
  for (const Blob& blob : store.blobs) {
    if (blob.format) {
      models.push_back({&blob.path, blob.digest.algorithm, Inventory::declared_size(blob)});
    }
  }
  for (const UndigestedFile& file : store.undigested) {
    if (file.format) {
      models.push_back({&file.path});
    }
  }
  // Not under the lock, since this may hang.
  for (ModelFile& file : models) {
    if (const auto info =
            file.size ? std::nullopt : platform::info_if_known(store.path_to(*file.path))) {
      file.size = static_cast<std::int64_t>(info->size());
    }
  }
  const std::lock_guard lock(mutex_);
  const std::size_t index = stores_.size();
  stores_.push_back({store.root});
  for (const Blob& blob : store.blobs) {
    by_digest_.emplace(blob.digest.hex, Listed{index, blob.path, blob.digest.algorithm});
  }
  for (const auto& [path, algorithm, size] : models) {
    if (size > 0) {
      by_size_.emplace(static_cast<std::uint64_t>(*size), Listed{index, *path, algorithm});
      by_name_.emplace(path->name(), Listed{index, *path, algorithm});
    }
  }
}

std::vector<OtherStores::Listed> OtherStores::listed_like(const Inventory& store, const Blob& blob,
                                                          const std::vector<std::uint64_t>& sizes) {
  const std::lock_guard lock(mutex_);
  std::vector<Listed> found;
  const auto add_all = [&](auto entries, bool has_its_digest) {
    for (auto entry = entries.first; entry != entries.second; ++entry) {
      const Listed& file = entry->second;
      const auto is_it = [&](const Listed& other) {
        return other.store == file.store && other.path == file.path;
      };
      if (stores_[file.store].root != store.root &&
          (has_its_digest || file.algorithm != blob.digest.algorithm) &&
          std::ranges::none_of(found, is_it)) {
        found.push_back(file);
      }
    }
  };
  add_all(by_digest_.equal_range(blob.digest.hex), true);
  add_all(by_name_.equal_range(blob.path.name()), false);
  for (const std::uint64_t size : sizes) {
    add_all(by_size_.equal_range(size), false);
  }
  return found;
}

std::optional<OtherStores::File> OtherStores::try_to_read(const Listed& file) {
  std::unique_lock lock(mutex_);
  const ListedStore store = stores_[file.store];
  lock.unlock();
  if (store.hangs) {
    return std::nullopt;
  }
  const auto answer = std::make_shared<std::optional<File>>();
  const auto read = [answer, root = store.root, path = file.path.under(store.root)] {
    try {
      if (platform::is_regular_file(path)) {
        const platform::File opened = platform::open_guarded(path);
        std::array<std::byte, 1> first{};
        if (opened.read(first, 0) > 0) {
          *answer = File{root, path, opened.info().size()};
        }
      }
    } catch (const Failure&) {
      // The report on that store says why.
    }
  };
  if (pool_->start(read).wait_for(kPatienceWithOtherStore) == std::future_status::timeout) {
    lock.lock();
    stores_[file.store].hangs = true;
    return std::nullopt;
  }
  return *answer;
}

std::vector<OtherStores::File> OtherStores::candidates_for(
    const Inventory& store, const Blob& blob, const std::vector<std::uint64_t>& sizes) {
  const auto declared = Inventory::declared_size(blob);
  std::vector<File> candidates;
  for (const Listed& listed : listed_like(store, blob, sizes)) {
    auto file = try_to_read(listed);
    if (file && (!declared || std::cmp_equal(file->size, *declared) ||
                 std::ranges::count(sizes, file->size) > 0)) {
      candidates.push_back(std::move(*file));
    }
  }
  return candidates;
}

}  // namespace blobcheck::repair
