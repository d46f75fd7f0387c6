#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "domain/inventory.h"
#include "platform/directory.h"
#include "platform/lock_file.h"
#include "repair/draft.h"

namespace blobcheck::repair {

// The copy of a blob that is being repaired, in .blobcheck/work/ on the blob's file system.
//
// What has not been fetched yet is still zeros or still fails its checkpoints, so a copy that an
// interrupted repair left says by itself what it lacks, and there is no journal to trust.
class StagedCopy final : public Draft {
 public:
  // `durability` is that of work/ itself. Many small files should not each sync it.
  StagedCopy(const Inventory& store, const Blob& blob, engine::Engine& engine,
             platform::Durability durability = platform::Durability::synced);
  // Deletes the copy, unless it holds downloaded bytes that a later repair can use.
  ~StagedCopy() override;

  const platform::File* adopt(std::uint64_t size) override;
  DamageScan copy_from(const platform::File& source, std::uint64_t size,
                       bool may_share_blocks) override;
  void start_empty(std::uint64_t size) override;
  void discard() override;
  void require_room(std::uint64_t bytes) const override;
  void write_fetched(std::span<const std::byte> bytes, std::uint64_t offset) override;
  std::unique_ptr<platform::Reader> open() override;
  const engine::Outcome& outcome() override;
  [[nodiscard]] platform::FileInfo directory_info() const override { return directory_.info(); }

  // For `copy`, which fills it from its start. Gives how much of that an earlier run left.
  std::uint64_t resume(std::uint64_t size);
  // Starts afresh. False, with nothing in it, where the file system cannot share the blocks.
  bool start_as_reflink(const platform::File& source);

  void sync();
  // Keeps other repairs off this copy while the store is not locked. False where that cannot be.
  bool reserve();

  [[nodiscard]] const platform::Directory& directory() const { return directory_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const platform::File& file() const { return file_.value(); }

 private:
  [[nodiscard]] std::string draft_name() const;

  const Inventory& store_;
  engine::Engine& engine_;
  Digest digest_;
  StorePath parent_;
  platform::Directory directory_;
  std::string name_;
  std::optional<platform::LockFile> reservation_;
  std::optional<platform::File> file_;
  std::optional<engine::Outcome> outcome_;
  bool is_worth_keeping_ = true;
  bool is_from_earlier_run_ = false;
  std::mutex mutex_;
};

// What a StagedCopy would find, seen without a change.
struct StagingPreview {
  platform::FileInfo directory;  // The work directory, or else the one whose owner would get it.
  std::optional<platform::File> half_done;
};

// Why a copy of this size would not fit. Nothing if it would, or if that is not known.
std::optional<std::string> lack_of_room_for_copy(const Inventory& store, const Blob& blob,
                                                 std::uint64_t size);

StagingPreview preview_staging(const Inventory& store, const Blob& blob);

// Compares a copy with its digest: it is verified, or wrong. Throws Failure or Stopped otherwise.
engine::Outcome read_back(const platform::File& copy, const Digest& digest, engine::Engine& engine);

}  // namespace blobcheck::repair
