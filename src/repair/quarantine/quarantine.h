#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "domain/inventory.h"
#include "domain/quarantine.h"
#include "platform/file.h"
#include "platform/file_info.h"
#include "repair/options.h"
#include "repair/refusal.h"

namespace blobcheck::repair {

// One file in quarantine: <name>.blob, with its record <name>.json.
struct QuarantinedFile {
  std::string name;  // "<algorithm>-<hex>.<nanoseconds since 1970>"
  Digest digest;
  std::int64_t time_ns = 0;
  StorePath record_parent;
  StorePath parent;
  // Nothing if a run was cut between the record and the move.
  std::optional<platform::FileInfo> file;
  std::optional<QuarantineRecord> record;
  std::string record_problem;

  [[nodiscard]] StorePath path() const;
  // Whether it may hold a blob's bytes at their offsets. A symlink is not followed out of
  // quarantine, since the store's owner could have planted it.
  [[nodiscard]] bool may_be_copy() const {
    return file && file->type == FileType::regular && (!record || record->is_whole_blob());
  }
};

// A file was moved, and what had to follow failed, so a power cut may move it back.
class UnfinishedMove : public Refusal {
 public:
  UnfinishedMove(const std::string& why, const StorePath& new_path)
      : Refusal(fmt::format("it was moved to {}, but then: {}", new_path, why)),
        new_path_(new_path) {}

  [[nodiscard]] const StorePath& new_path() const { return new_path_; }

 private:
  StorePath new_path_;
};

// Oldest first. Throws Failure.
std::vector<QuarantinedFile> quarantined_files(const Inventory& store);
// For those who only learn from it: a quarantine that cannot be listed holds nothing. Putting a
// file into it will say what is wrong with it.
std::vector<QuarantinedFile> quarantined_files_if_known(const Inventory& store);

QuarantineRecord record_for(const Blob& blob, const StorePath& path, const Finding& finding);

// Changes the quarantine of one store, for a caller that has the store's lock. It throws Failure,
// and never loses a file by that.
class Quarantine {
 public:
  Quarantine(const Inventory& store, StopCondition stop) : store_(store), stop_(std::move(stop)) {}

  // Moves the blob in, if it is still the file that was judged. Gives its new path.
  StorePath take(const Blob& blob, const Finding& finding, const platform::FileInfo& judged) const;
  // The same, but the file also keeps its name where the file system allows, so that a repaired
  // copy can replace it in one step. `path` is the blob's or that of one of its aliases.
  StorePath keep(const Blob& blob, const StorePath& path, const Finding& finding,
                 const platform::FileInfo& judged) const;

  // Keeps what `fill` writes, which also says in the record what that is. All is on the disk by the
  // time that this returns the new file's path.
  StorePath keep_bytes(
      QuarantineRecord record, const StorePath& preferred_parent,
      const std::function<void(const platform::File&, QuarantineRecord&)>& fill) const;
  // Takes what the application cached from this blob's bytes, if there is any.
  void take_by_product(const Blob& blob, const Finding& finding) const;

  // Never replaces a file. Returns the warning of `mark_as_restored`.
  [[nodiscard]] std::string restore(const QuarantinedFile& item) const;
  void purge(const QuarantinedFile& item) const;

 private:
  enum class Way : std::uint8_t { move, link };
  StorePath admit(const Blob& blob, QuarantineRecord record, const platform::FileInfo& judged,
                  Way way) const;
  [[nodiscard]] std::optional<StorePath> kept_before(const Blob& blob, const StorePath& path,
                                                     const platform::FileInfo& judged) const;
  void forget(const QuarantinedFile& item) const;

  const Inventory& store_;
  StopCondition stop_;
};

// A user who restores a damaged blob wants it there, so what runs unattended must leave it. The
// mark is an empty file, .blobcheck/restored/<digest>.<inode>.
//
// A restore must also work on a full disk, so this never throws. It returns a warning for the user
// if it failed, and else nothing.
std::string mark_as_restored(const Inventory& store, const StorePath& parent, const Digest& digest,
                             const platform::FileInfo& file);
bool was_restored(const Inventory& store, const Blob& blob, const platform::FileInfo& file);
// For a file that leaves its path again, since another may get its inode.
void forget_restore(const Inventory& store, const Blob& blob, const platform::FileInfo& file);

}  // namespace blobcheck::repair
