#include <fcntl.h>
#include <sys/clonefile.h>
#include <sys/stat.h>

#include "platform/directory.h"
#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"

namespace blobcheck::platform {
namespace {

// A clone gets its source's flags, and with some it could be neither changed nor removed.
bool has_no_flags(const File& file) {
  struct stat status {};
  return fstat(descriptor_of(file), &status) == 0 && status.st_flags == 0;
}

}  // namespace

// A clone is a new file, with its source's mode, and must be found again by its name. That is safe
// only in a directory where nobody else can put another file under the name.
bool Directory::reflink(const File& source, File& created) const {
  const FileInfo here = info();
  if (owner_of(here).user != current_user() || (mode_of(here) & (S_IWGRP | S_IWOTH)) != 0 ||
      has_access_list(descriptor_of(file_)) || !has_no_flags(source)) {
    return false;
  }
  const std::string name = created.path().filename().string();
  const int directory = descriptor_of(file_);
  remove(name);
  if (fclonefileat(descriptor_of(source), directory, name.c_str(), CLONE_NOOWNERCOPY) == 0 &&
      fchmodat(directory, name.c_str(), S_IRUSR | S_IWUSR, AT_SYMLINK_NOFOLLOW) == 0) {
    if (auto clone = open_to_update(name)) {
      created = std::move(*clone);
      return true;
    }
  }
  remove(name);
  created = create(name, Privacy::owner_only);
  return false;
}

}  // namespace blobcheck::platform
