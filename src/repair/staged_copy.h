#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/folder.h"
#include "domain/inventory.h"
#include "repair/survey.h"

namespace blobcheck::repair {

constexpr const char* kWorkFolder = "work";
// After the name of a copy, for the draft of a tag that is to have the same bytes.
constexpr const char* kTagSuffix = ".tag";

// Frees one of our names in the work folder. Refuses if what has it is no regular file.
void clear_work_name(const platform::Folder& work, const std::string& name);

// The copy of a blob that is being mended, in .blobcheck/work/ on the blob's file system.
//
// What has not been fetched yet is still zeros or still fails its checkpoints, so a copy that an
// interrupted repair left says by itself what it lacks, and there is no journal to trust.
class StagedCopy {
 public:
  StagedCopy(const Inventory& store, const Blob& blob);
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  // Deletes the copy, unless it holds downloaded bytes that a later repair can use.
  ~StagedCopy();

  // Takes over the copy that an earlier repair left, if there is one of this size.
  bool adopt(std::uint64_t size);
  // These two start afresh, after looking for room.
  Survey copy_from(const platform::File& source, std::uint64_t size, engine::Engine& engine,
                   bool may_share_blocks);
  void start_empty(std::uint64_t size);

  void require_room(std::uint64_t bytes) const;
  void write_fetched(std::span<const std::byte> bytes, std::uint64_t offset);
  void sync();
  void discard();

  [[nodiscard]] const platform::Folder& folder() const { return folder_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string path() const { return folder_.path_to(name_); }
  [[nodiscard]] const platform::File& file() const { return file_.value(); }

 private:
  [[nodiscard]] std::string draft_name() const;

  const Inventory& store_;
  std::string parent_;
  platform::Folder folder_;
  std::string name_;
  std::optional<platform::File> file_;
  bool is_worth_keeping_ = true;
};

// A copy that an interrupted repair left.
struct Leftover {
  std::string parent;
  std::string name;
  std::uint64_t size = 0;

  // Relative to the store.
  [[nodiscard]] std::string path() const;
};

std::vector<Leftover> find_leftovers(const Inventory& store);
void delete_leftover(const Inventory& store, const Leftover& leftover);

}  // namespace blobcheck::repair
