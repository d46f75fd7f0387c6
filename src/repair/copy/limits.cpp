#include "repair/copy/limits.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "platform/file_system_probe.h"
#include "platform/paths.h"
#include "platform/safe_path_walk.h"
#include "repair/copy/carried_protection.h"
#include "repair/copy/transfer.h"
#include "repair/work_directory.h"

namespace blobcheck::repair {
namespace {

// A store's blobs may be on another disk than its top.
class Probes {
 public:
  explicit Probes(const Inventory& store) : store_(store) {}

  std::uint64_t mount_of(const StorePath& file) {
    const auto [known, is_new] = mounts_.try_emplace(file.parent());
    if (is_new) {
      const Path directory = nearest_directory(store_.path_to(file.parent()));
      known->second = platform::mount_of(directory);
      directories_.try_emplace(known->second, directory);
    }
    return known->second;
  }

  const Path& directory_for(const StorePath& file) { return directories_.at(mount_of(file)); }

  const platform::FileSystemProbe& probe_for(const StorePath& file) {
    return probes_.try_emplace(mount_of(file), directory_for(file)).first->second;
  }

 private:
  const Inventory& store_;
  std::map<StorePath, std::uint64_t> mounts_;
  std::map<std::uint64_t, Path> directories_;
  std::map<std::uint64_t, platform::FileSystemProbe> probes_;
};

bool fits_everywhere(const std::string& name) {
  constexpr std::size_t kLongestOnEcryptfs = 143;
  const auto is_usual = [](char letter) {
    return letter >= ' ' && letter <= '~' &&
           std::string_view("\"*<>?|").find(letter) == std::string_view::npos;
  };
  return name.size() <= kLongestOnEcryptfs && is_plain_name(name, NameRules::windows) &&
         std::ranges::all_of(name, is_usual);
}

// By the path of each file or directory that cannot have its name.
std::map<StorePath, std::string> find_unfit_names(const CopyJob& job, Probes& probes) {
  std::map<StorePath, std::set<std::string>> names_in;
  for (const auto& [file, target] : job.targets) {
    for (StorePath path = file; !path.is_top(); path = path.parent()) {
      names_in[path.parent()].insert(path.name());
    }
  }
  std::map<StorePath, std::string> unfit;
  std::size_t group = 0;
  for (const auto& [directory, names] : names_in) {
    ++group;
    std::multiset<std::string> folded;
    std::ranges::transform(names, std::inserter(folded, folded.end()), lower_case);
    for (const std::string& name : names) {
      if (fits_everywhere(name) && folded.count(lower_case(name)) == 1) {
        continue;
      }
      using Fit = platform::FileSystemProbe::Fit;
      const StorePath path = directory / name;
      const Fit fit = probes.probe_for(path).try_name(group, name);
      if (fit != Fit::fits) {
        unfit[path] = fmt::format(
            fmt::runtime(fit == Fit::is_taken
                             ? "the file system of {} cannot tell the name {} from another that "
                               "differs only in letter case"
                             : "the file system of {} does not allow the name {}"),
            job.destination.root, path);
      }
    }
  }
  return unfit;
}

}  // namespace

Path nearest_directory(Path path) {
  while (path.has_relative_path() && !platform::is_directory(path)) {
    path = path.parent_path();
  }
  return path;
}

void apply_limits(CopyJob& job) {
  constexpr std::uint64_t kFitsEverywhere = 2 * kGiB - 1;
  Probes probes(job.destination);
  const Path real_source = platform::resolved_path(job.source.root);
  std::map<StorePath, bool> lies_in_source;
  for (auto& [path, target] : job.targets) {
    const auto [known, is_new] = lies_in_source.try_emplace(path.parent());
    if (is_new) {
      const Path real = platform::resolved_path(job.destination.path_to(path.parent()));
      known->second = StorePath::within(real_source, real).has_value();
    }
    if (known->second && target.is_due && job.is_whole_directory) {
      throw Refusal(fmt::format("{} would be written inside the source {}",
                                job.destination.path_to(path), job.source.root));
    }
  }
  const std::map<StorePath, std::string> unfit = find_unfit_names(job, probes);
  for (auto& [file, target] : job.targets) {
    for (StorePath path = file; !path.is_top(); path = path.parent()) {
      if (unfit.contains(path)) {
        target.obstacle = unfit.at(path);
      }
    }
    if (target.is_due && target.size > kFitsEverywhere &&
        !probes.probe_for(file).allows_size(target.size)) {
      target.obstacle = fmt::format(
          "{} has {}, and the file system of {} cannot hold a file that large. FAT32 holds none of "
          "4 GiB; format the disk as exFAT",
          file, format_size(target.size), job.destination.root);
    }
  }
}

void add_room_needed(CopyJob& job, std::span<const ModelToCopy* const> models, RoomByMount& room) {
  std::map<std::string, std::uint64_t> staged;
  if (platform::is_directory(job.destination.root)) {
    for (const Leftover& leftover : find_leftovers(job.destination)) {
      staged[leftover.name] = leftover.size;
    }
  }
  Probes probes(job.destination);
  // A reflink takes no room. One try tells for all files on a pair of file systems.
  std::map<std::pair<std::uint64_t, std::uint64_t>, bool> can_reflink;
  std::set<StorePath> counted;
  for (const ModelToCopy* const model : models) {
    for (const FileToCopy& file : model->files) {
      const CopyTarget& target = job.target_of(file);
      if (!counted.insert(file.to).second || file.symlink_target) {
        continue;
      }
      std::uint64_t bytes = size_of_carried_protection(job, file);
      if (target.is_due) {
        const auto [known, is_new] =
            can_reflink.try_emplace({target.source.device, probes.mount_of(file.to)});
        if (is_new) {
          known->second = probes.probe_for(file.to).can_reflink(
              platform::open_guarded(job.source.path_to(file.from)));
        }
        const std::uint64_t done = staged[staging_digest(file).file_name()];
        bytes +=
            platform::kPageBytes + (known->second ? 0 : target.size - std::min(done, target.size));
      }
      RoomNeeded& needed = room[probes.mount_of(file.to)];
      needed = {probes.directory_for(file.to), needed.bytes + bytes};
    }
  }
}

void require_room(const RoomByMount& room) {
  for (const auto& [mount, needed] : room) {
    const std::uint64_t free = platform::Directory::open(needed.directory).free_bytes();
    if (free < needed.bytes) {
      throw Refusal(not_enough_space(needed.directory, needed.bytes, free) +
                    ". Free some, or choose fewer models with --model");
    }
  }
}

}  // namespace blobcheck::repair
