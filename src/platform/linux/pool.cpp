// With a path-preserving policy, which is its default, mergerfs puts a new directory on a branch of
// its own choice, and refuses a rename into it from any other. No call on the pool puts a directory
// on a given branch. But the pool reports where its branches are, and allows changes behind its
// back. So this does there what mergerfs itself does under `ignorepponrename`.

#include "platform/posix/pool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "platform/posix/accounts.h"
#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"
#include "platform/process.h"

namespace blobcheck::platform {
namespace {

// Empty if the pool does not report it.
std::string pool_attribute(const File& directory, const char* name) {
  std::string value(64 * kKiB, '\0');
  const ssize_t length = uninterrupted(
      [&] { return fgetxattr(descriptor_of(directory), name, value.data(), value.size()); });
  value.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  return value;
}

// "/a/b", and "" for the top of the pool.
std::optional<std::string> path_in_pool(const File& directory) {
  const std::string path = pool_attribute(directory, "user.mergerfs.relpath");
  if (!path.starts_with('/')) {
    return std::nullopt;
  }
  return path == "/" ? "" : path;
}

// Follows no symlink. Nothing if it is absent.
std::optional<File> open_directory_in(const File& directory, const std::string& name) {
  const int descriptor = uninterrupted([&] {
    return openat(descriptor_of(directory), name.c_str(),
                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  });
  if (descriptor >= 0) {
    return adopt(descriptor, directory.path() / name);
  }
  if (const int code = errno; code != ENOENT) {
    throw ErrnoError(Operation::open, directory.path() / name, code);
  }
  return std::nullopt;
}

// Nothing if the branch lacks it.
std::optional<File> open_on_branch(const Path& branch, std::string_view path) {
  const auto open_top = [&] { return ::open(branch.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); };
  std::optional<File> reached = adopt(checked(Operation::open, branch, open_top), branch);
  for (const std::string_view name : split(path, '/')) {
    if (reached && !name.empty()) {
      reached = open_directory_in(*reached, std::string(name));
    }
  }
  return reached;
}

// The pool may show any branch's owner and mode for a directory, so it has both before its name.
void make_directory_like(const FileInfo& model, const File& parent, const std::string& name) {
  const int place = descriptor_of(parent);
  const std::string draft = ".draft-" + random_name();
  checked(Operation::create, parent.path() / name,
          [&] { return mkdirat(place, draft.c_str(), S_IRWXU); });
  try {
    // The parent's owner could have put another directory under the name.
    if (const auto made = open_directory_in(parent, draft); made && read_entries(*made).empty()) {
      if (!try_set_owner(*made, owner_of(model))) {
        try_set_owner(*made, {current_user(), owner_of(model).group});
      }
      try_set_mode(*made, mode_of(model) & 07777U);
      checked(Operation::create, parent.path() / name,
              [&] { return renameat(place, draft.c_str(), place, name.c_str()); });
      parent.sync();
    }
  } catch (const Error&) {
    unlinkat(place, draft.c_str(), AT_REMOVEDIR);
    throw;
  }
}

// Gives the branch's part of a directory of the pool, made with those above it if need be.
std::optional<File> make_on_branch(const Path& branch, const File& directory) {
  const auto path = path_in_pool(directory);
  if (!path) {
    return std::nullopt;
  }
  if (auto present = open_on_branch(branch, *path)) {
    return present;
  }
  const std::size_t slash = path->rfind('/');
  const auto above = open_directory_in(directory, "..");
  // Above a bind mount of a part of the pool lies something else.
  if (!above || above->info().device != directory.info().device ||
      path_in_pool(*above) != path->substr(0, slash)) {
    return std::nullopt;
  }
  const auto parent = make_on_branch(branch, *above);
  if (!parent) {
    return std::nullopt;
  }
  const std::string name = path->substr(slash + 1);
  make_directory_like(directory.info(), *parent, name);
  return open_directory_in(*parent, name);
}

std::vector<Path> branches_holding(const File& directory, const std::string& name) {
  std::vector<Path> branches;
  const auto path = path_in_pool(directory);
  const std::string parts = pool_attribute(directory, "user.mergerfs.allpaths");
  for (std::string_view part : split(parts, '\0')) {
    if (path && part.starts_with('/') && part.ends_with(*path)) {
      part.remove_suffix(path->size());
      const Path branch{std::string(part)};
      const auto there = open_on_branch(branch, *path);
      if (there && info_at(descriptor_of(*there), there->path(), name, AT_SYMLINK_NOFOLLOW)) {
        branches.push_back(branch);
      }
    }
  }
  return branches;
}

}  // namespace

// Elsewhere, anyone could set a pool's attributes, and so choose where directories are made.
bool is_in_pool(const File& directory) {
  const std::uint64_t device = directory.info().device;
  const std::string numbers = fmt::format("{}:{}", major(device), minor(device));
  const std::string mounts = read_if_possible("/proc/self/mountinfo", 16 * kMiB).value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    // ID PARENT MAJOR:MINOR ... - TYPE SOURCE OPTIONS
    const auto fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (fields.size() > 2 && fields[2] == numbers && fields.end() - dash > 3) {
      const auto options = split(fields.back(), ',');
      const auto is_mounted_by = [&](std::uint32_t user) {
        return std::count(options.begin(), options.end(), fmt::format("user_id={}", user)) > 0;
      };
      return dash[1] == "fuse.mergerfs" &&
             (is_mounted_by(kRootUser) || is_mounted_by(current_user()));
    }
  }
  return false;
}

BranchDirectory extend_to_branch_of(const File& from, const std::string& name, const File& to) {
  if (from.info().device != to.info().device || !is_in_pool(from)) {
    return BranchDirectory::no_pool;
  }
  try {
    const std::vector<Path> branches = branches_holding(from, name);
    const auto gets_it = [&](const Path& branch) { return make_on_branch(branch, to).has_value(); };
    if (!branches.empty() && std::all_of(branches.begin(), branches.end(), gets_it)) {
      return BranchDirectory::present;
    }
  } catch (const ErrnoError& error) {
    // A container or a sandbox may have the pool and not its branches. A full disk is no such case.
    if (error.code() != ENOENT && error.code() != EACCES && error.code() != EROFS) {
      throw;
    }
  }
  return BranchDirectory::out_of_reach;
}

}  // namespace blobcheck::platform
