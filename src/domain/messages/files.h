#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/path.h"
#include "domain/message.h"
#include "domain/system_error.h"

// Why a file could not be used.
namespace blobcheck::about_files {

enum class Operation : std::uint8_t {
  open,
  open_as_directory,
  enter,
  follow,
  look_at,
  list,
  read,
  read_back,
  create,
  write,
  resize,
  sync,
  touch,
  set_owner,
  set_mode,
  make_symlink,
  link,
  move,
  move_to,
  replace,
  remove,
  lock,
  write_report,
  watch,
  guard,
};

struct CallFailed {
  Operation operation;
  Path path;
  SystemError error;
  bool operator==(const CallFailed&) const = default;
};

struct OutputFailed {
  SystemError error;
  bool operator==(const OutputFailed&) const = default;
};

// Another user's link would have had an administrator do what that user may not.
struct ForeignLink {
  Path link;
  std::string owner_name;
  std::string_view forbidden;
  Path place;
  bool operator==(const ForeignLink&) const = default;
};

// A second name for a file, which someone who may not read the file could have made.
struct PlantedHardLink {
  Path path;
  bool operator==(const PlantedHardLink&) const = default;
};

// A mergerfs pool refused to move a file, and the file's branch could not be given the directory.
struct DirectoryOnOtherBranch {
  Path file;
  Path directory;
  bool operator==(const DirectoryOnOtherBranch&) const = default;
};

// Such as "aux.txt" on Windows, which takes it for a device.
struct NameNotUsable {
  Path path;
  bool operator==(const NameNotUsable&) const = default;
};

// Some blobs of this store could not be synced, for want of the right or because they were in use.
struct SyncRefused {
  Path store;
  bool operator==(const SyncRefused&) const = default;
};

using Topic = std::variant<CallFailed, OutputFailed, ForeignLink, PlantedHardLink,
                           DirectoryOnOtherBranch, NameNotUsable, SyncRefused>;
Topic topic_of(const auto&);

}  // namespace blobcheck::about_files
