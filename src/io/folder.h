#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file.h"

namespace blobcheck::io {

struct Entry {
  std::string name;
  FileType type;  // Of the entry itself: links are not followed.
};

enum class Durability : std::uint8_t { cached, synced };

// An open folder. Nothing done through it follows a link, so root may work in a folder that
// another user controls. What root creates here is given to the folder's owner.
class Folder {
 public:
  // This alone follows links.
  static Folder open(const std::string& path);

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  [[nodiscard]] std::string path_to(std::string_view name) const;
  [[nodiscard]] FileInfo info() const { return file_.info(); }
  [[nodiscard]] std::optional<FileInfo> info(const std::string& name) const;
  // Sorted by name.
  [[nodiscard]] std::vector<Entry> list() const;
  [[nodiscard]] std::uint64_t free_bytes() const;

  [[nodiscard]] std::optional<Folder> child(const std::string& name) const;
  [[nodiscard]] Folder make_child(const std::string& name, Durability durability) const;

  // Nothing if it is absent, no regular file, or over the limit.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::uint64_t limit) const;
  // Fails if the name is taken.
  [[nodiscard]] File create(const std::string& name) const;
  // Nothing unless it is a regular file with no other name.
  [[nodiscard]] std::optional<File> open_to_update(const std::string& name) const;
  // Readers see the old content or the new, never a part.
  void publish(const std::string& name, std::string_view bytes, Durability durability) const;
  void touch(const std::string& name) const;
  void make_link(const std::string& name, const std::string& target) const;

  // Fails with EEXIST if the new name is taken.
  void move(const std::string& name, const Folder& to, const std::string& new_name) const;
  void move_over(const std::string& name, const Folder& to, const std::string& new_name) const;
  // False where the file cannot have a second name.
  [[nodiscard]] bool link(const std::string& name, const Folder& to,
                          const std::string& new_name) const;
  // A file, a link, or a folder with all that it holds. An absent name is no error.
  void remove(const std::string& name) const;
  void remove_if_empty(const std::string& name) const;
  void sync() const;

  // An advisory lock that lasts as long as this object. False if another process holds it.
  [[nodiscard]] bool try_lock() const;

  // Leaves what root creates here to root.
  void keep_own_files() { gives_files_away_ = false; }

 private:
  explicit Folder(File file) : file_(std::move(file)) {}

  void give_to_owner(const File& created) const;

  File file_;
  bool gives_files_away_ = true;
};

}  // namespace blobcheck::io
