#include "setup/files.h"

#include <fmt/core.h>

#include <set>

#include "base/system.h"
#include "base/text.h"
#include "platform/directory.h"
#include "platform/error.h"
#include "platform/file_info.h"
#include "platform/paths.h"
#include "platform/process.h"
#include "platform/safe_path_walk.h"
#include "platform/user.h"

namespace blobcheck::setup {
namespace {

// None if it cannot be listed.
std::vector<Path> visible_entries_of(const Path& directory) {
  std::vector<Path> paths;
  try {
    for (const platform::Entry& entry : platform::Directory::open(directory).list()) {
      if (!entry.name.starts_with('.') && entry.type != FileType::regular) {
        paths.push_back(directory / entry.name);
      }
    }
  } catch (const platform::Error&) {
    return {};
  }
  return paths;
}

bool is_comfyui(const Path& directory) {
  const bool has_its_name = lower_case(directory.filename().string()).starts_with("comfy");
  return (has_its_name || platform::is_directory(directory / "custom_nodes")) &&
         platform::is_directory(directory / "models");
}

}  // namespace

void write_file(const Path& path, std::string_view text) {
  const platform::SafePathWalk make_parent(path.parent_path(),
                                           platform::SafePathWalk::Missing::becomes_directory);
  const platform::SafePathWalk walk(path);
  platform::Directory directory = walk.open_parent();
  const std::string name = walk.real_path().filename().string();
  if (const auto old = directory.info(name); old && old->type != FileType::regular) {
    throw Failure(fmt::format("cannot write {}: it is {}", path, with_article(old->type)));
  }
  walk.require(platform::Access::change, directory.info());
  directory.keep_unshared();
  directory.publish(name, text, platform::Durability::synced, platform::Replacement::keeps_access);
}

void remove_file(const Path& path) {
  if (!platform::is_absent(path)) {
    platform::SafePathWalk(path.parent_path())
        .open_directory(platform::Access::change)
        .remove(path.filename().string());
  }
}

Path program_for_service() {
  const std::optional<Path> program = platform::path_of_this_program();
  if (!program) {
    throw Failure("the system does not say where this program is; run setup with --no-service");
  }
  const std::string directories = kIsWindows ? "" : platform::environment("PATH").value_or("");
  for (const std::string_view directory : split(directories, ':')) {
    Path on_path = Path(std::string(directory)) / "blobcheck";
    if (on_path.is_absolute() && platform::link_target(on_path).value_or(on_path) != on_path &&
        platform::resolved_path(on_path) == *program) {
      return on_path;
    }
  }
  return *program;
}

std::vector<Path> comfyui_directories() {
  const Path here = platform::absolute_path(".");
  std::vector<Path> candidates;
  if (const auto named = platform::environment("COMFYUI_PATH")) {
    candidates.push_back(platform::absolute_path(*named));
  }
  std::vector<Path> parents{here, kIsWindows ? "C:\\" : "/opt"};
  if (const auto home = platform::home_directory()) {
    parents.insert(parents.begin(),
                   {*home, *home / "Documents", *home / "Desktop", *home / "Downloads"});
  }
  for (const Path& parent : parents) {
    for (const Path& entry : visible_entries_of(parent)) {
      candidates.insert(candidates.end(), {entry, entry / "ComfyUI"});
    }
  }
  candidates.push_back(here);
  std::vector<Path> found;
  std::set<Path> seen;
  for (const Path& candidate : candidates) {
    if (is_comfyui(candidate) &&
        seen.insert(platform::resolved_path(candidate / "models")).second) {
      found.push_back(candidate / "models");
    }
  }
  return found;
}

}  // namespace blobcheck::setup
