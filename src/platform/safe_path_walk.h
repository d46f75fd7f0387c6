#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/permission.h"

namespace blobcheck::platform {

// Another user's symlink would have had root do for them what they may not do themselves.
class SymlinkRefused : public Error {
 public:
  SymlinkRefused(const Path& symlink, const std::string& owner, std::string_view verb,
                 const Path& target)
      : SymlinkRefused(
            fmt::format("{} does not follow the symlink {}: it belongs to {}, who may not "
                        "{} {}. If that is the location you mean, give its real path",
                        kIsWindows ? "an administrator" : "root", symlink, owner, verb, target)) {}
  explicit SymlinkRefused(std::string message)
      : Error(std::move(message), usual_error(ErrorKind::denied)) {}
};

// A path, walked one name at a time. Each step is taken from the directory that the last one
// opened and judged, so no symlink that is swapped in meanwhile can lead elsewhere.
//
// After a symlink of another user's, root goes only where that user could. Failures are thrown as
// SymlinkRefused or platform::Error.
class SafePathWalk {
 public:
  enum class Missing : std::uint8_t { stays_missing, becomes_directory };

  struct Link {
    Path real_path;
    FileInfo info;
    bool is_foreign = false;  // An administrator follows it, and it is another user's.
  };

  // The last name need not exist. What root makes is given to the owner of the directory above it.
  explicit SafePathWalk(Path path, Missing missing = Missing::stays_missing);

  // With no symlink in it.
  [[nodiscard]] Path real_path() const;
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }

  // Never blocks. Root is also refused a hard link that a stranger may have planted.
  [[nodiscard]] File open_to_read() const;
  [[nodiscard]] Directory open_directory(Access access) const;
  // The directory that holds the last name, which is no directory. What may be done there is for
  // the caller to `require`.
  [[nodiscard]] Directory open_parent() const;

  // Whether the owner of each foreign symlink on the way has this access.
  [[nodiscard]] bool allows(Access access, const FileInfo& file) const;
  void require(Access access, const FileInfo& file) const;

 private:
  struct Step {
    std::string name;
    bool is_from_link = false;
  };

  void plan(const Path& path, bool is_from_link);
  void take(const Step& step, Missing missing);
  void follow(const File& link, const FileInfo& info, const std::string& name);
  void arrive(File entry, const FileInfo& info, const std::string& name);

  Path path_;
  std::vector<Step> steps_;  // The next one is last.
  std::vector<Link> links_;
  File directory_;
  FileInfo directory_info_;
  Path real_directory_;
  std::string last_name_;  // Empty if the path ends at `directory_`.
  std::optional<FileInfo> last_info_;
  bool ends_in_open_file_ = false;  // As /dev/stdin does.
};

// SafePathWalk::open_to_read, at the cost of a plain open where there is nothing to judge.
File open_guarded(const Path& path);

}  // namespace blobcheck::platform
