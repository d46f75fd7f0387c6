#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "platform/file.h"

namespace blobcheck::platform {

struct Entry {
  std::string name;
  FileType type;  // Of the entry itself: symlinks are not followed.
};

enum class Durability : std::uint8_t { cached, synced };
enum class Replacement : std::uint8_t { is_new_file, keeps_access };
enum class Privacy : std::uint8_t { usual, owner_only };

// An open directory. Nothing done through it follows a symlink, so root may work in a directory
// that another user controls. What root creates here is given to the directory's owner. What anyone
// creates in a directory that its group may write to is open to that group too, whatever the umask.
class Directory {
 public:
  // This alone follows symlinks, and anyone's. A directory that is to be changed comes from a
  // SafePathWalk.
  static Directory open(const Path& path);

  [[nodiscard]] const Path& path() const { return file_.path(); }
  [[nodiscard]] Path path_to(std::string_view name) const;
  [[nodiscard]] FileInfo info() const { return file_.info(); }
  [[nodiscard]] std::optional<FileInfo> info(const std::string& name) const;
  // Nothing if it is not a symlink.
  [[nodiscard]] std::optional<Path> link_target(const std::string& name) const;
  // Sorted by name.
  [[nodiscard]] std::vector<Entry> list() const;
  [[nodiscard]] std::uint64_t free_bytes() const;

  [[nodiscard]] std::optional<Directory> child(const std::string& name) const;
  [[nodiscard]] Directory make_child(const std::string& name, Durability durability) const;
  // For a name that only blobcheck uses. If root was killed between making the directory and giving
  // it away, or the directory is closed to a group that shares this one, this repairs that.
  [[nodiscard]] Directory make_own_child(const std::string& name,
                                         Durability durability = Durability::synced) const;

  // Nothing if it is absent, no regular file, or over the limit.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::uint64_t limit) const;
  // Up to that many bytes. Nothing if it is absent or no regular file.
  [[nodiscard]] std::optional<std::string> read_start(const std::string& name,
                                                      std::size_t bytes) const;
  // As File::read_into, and nothing if it cannot be opened or is a symlink. It opens without a
  // stat, so use it in no directory that may hold devices.
  [[nodiscard]] std::optional<FileInfo> read_into(const std::string& name,
                                                  std::span<std::byte> buffer) const;
  // Fails if the name is taken.
  [[nodiscard]] File create(const std::string& name, Privacy privacy = Privacy::usual) const;
  // Has a private file that was just created here share the blocks of `source`. False where that
  // cannot be done. Either way, `created` may afterwards be another file of the same name.
  [[nodiscard]] bool reflink(const File& source, File& created) const;
  // Nothing unless it is a regular file with no other name.
  [[nodiscard]] std::optional<File> open_to_update(const std::string& name) const;
  // Readers see the old content or the new, never a part.
  void publish(const std::string& name, std::string_view bytes, Durability durability,
               Replacement replacement = Replacement::is_new_file) const;
  // Whether `publish`, if it was cut short, could have left a file of this name.
  static bool is_draft_name(std::string_view name);
  void touch(const std::string& name) const;
  void make_symlink(const std::string& name, const Path& target) const;

  // Fails with ErrorKind::exists if the new name is taken.
  void move(const std::string& name, const Directory& to, const std::string& new_name) const;
  void move_over(const std::string& name, const Directory& to, const std::string& new_name) const;
  // False where the file cannot have a hard link.
  [[nodiscard]] bool link(const std::string& name, const Directory& to,
                          const std::string& new_name) const;
  // Whether `name` is the file that was `before` until it was moved or linked here.
  [[nodiscard]] bool has_received(const std::string& name, const FileInfo& before) const;
  // One entry that is no directory. An absent name is no error.
  void remove(const std::string& name) const;
  // The same, or a directory with all that it holds.
  void remove_tree(const std::string& name) const;
  void remove_if_empty(const std::string& name) const;
  void sync() const;

  // An advisory lock that lasts as long as this object. False if another process holds it. Other
  // clients of a network file system do not see it; they see a LockFile.
  [[nodiscard]] bool try_lock() const;

  // Leaves what root creates here to root, and shares nothing.
  void keep_own_files() { gives_files_away_ = shares_files_ = false; }
  // Leaves the mode of what is created here, and below, to the umask.
  void keep_unshared() { shares_files_ = false; }

 private:
  friend class LockFile;
  friend class SafePathWalk;

  explicit Directory(File file) : file_(std::move(file)) {}

  void give_to_owner(const File& created) const;
  void give_to_owner_if_unused(const Directory& made) const;
  void share_if_harmless(const Directory& made) const;
  [[nodiscard]] std::optional<File> open_regular(const std::string& name) const;
  void remove_directory(const std::string& name) const;
  // As `remove`, for when another error is already on its way.
  void discard(const std::string& name) const;

  File file_;
  mutable File lock_{File::Handle::none, {}};  // Where a directory itself cannot be locked.
  bool gives_files_away_ = true;
  bool shares_files_ = true;
};

}  // namespace blobcheck::platform
