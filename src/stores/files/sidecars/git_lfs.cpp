#include <map>
#include <utility>

#include "base/units.h"
#include "formats/placeholders.h"
#include "hash/hasher.h"
#include "platform/file.h"
#include "platform/paths.h"
#include "stores/files/sidecars/git_index.h"
#include "stores/files/sidecars/readers.h"
#include "stores/model_files.h"

namespace blobcheck::stores::files::sidecars {
namespace {

constexpr std::string_view kPointerStart = "version https://git-lfs.github.com/spec/v1\n";

struct LfsObject {
  Digest digest;
  std::uint64_t size = 0;
};

// The index names a pointer by its blob id, and the pointer itself lies compressed in a pack. But a
// pointer has one spelling, so it can be written anew for each object that the clone has.
std::map<std::string, LfsObject> objects_by_pointer_id(const Path& clone,
                                                       const StopCondition& stop) {
  std::map<std::string, LfsObject> objects;
  Builder scratch(clone, stop);
  scratch.walk(".git/lfs/objects", {}, [&](const StorePath& path, const platform::Entry& entry) {
    const auto digest = Digest::from_hex(Algorithm::sha256, entry.name);
    if (const auto info = digest ? platform::info_if_known(scratch.path_to(path)) : std::nullopt) {
      const std::string pointer =
          fmt::format("{}oid {}\nsize {}\n", kPointerStart, digest->text(), info->size());
      objects.emplace(hash::digest_of(Algorithm::git_sha1, pointer).hex,
                      LfsObject{*digest, info->size()});
    }
  });
  return objects;
}

// `models` has them by their paths in the clone.
void offer_checked_out_files(Search& search, const Path& clone,
                             const std::map<std::string, StorePath>& models) {
  const Path index = clone / ".git" / "index";
  search.read(index, [&](const std::string& bytes) {
    std::vector<IndexEntry> entries;
    parse_git_index(bytes, [&](const IndexEntry& entry) {
      if (models.contains(entry.path)) {
        entries.push_back(entry);
      }
    });
    if (entries.empty()) {
      return;
    }
    const auto objects = objects_by_pointer_id(clone, search.builder.stop());
    for (const IndexEntry& entry : entries) {
      const StorePath& model = models.at(entry.path);
      const Path path = search.builder.path_to(model);
      const auto object = objects.find(entry.blob_id.hex);
      const auto info = platform::info_if_known(path);
      if (object == objects.end() || !info ||
          (info->size() <= kKiB &&
           formats::as_lfs_pointer(platform::read_if_possible(path, kKiB).value_or("")))) {
        continue;
      }
      FileIdentity checked_out{info->identity.inode, object->second.size, entry.mtime_ns};
      // Some builds of Git keep whole seconds.
      if (info->identity.mtime_ns / kNanosPerSecond * kNanosPerSecond == entry.mtime_ns) {
        checked_out.mtime_ns = info->identity.mtime_ns;
      }
      search.offer(model, index, {object->second.digest, checked_out});
    }
  });
}

// The nearest clone around a directory, if that has LFS.
class LfsClones {
 public:
  const std::optional<Path>& around(const Path& directory) {
    const auto [known, is_new] = known_.try_emplace(directory.string());
    if (is_new && platform::info_if_known(directory / ".git")) {
      if (platform::is_directory(directory / ".git" / "lfs" / "objects")) {
        known->second = directory;
      }
    } else if (is_new && directory.has_relative_path()) {
      known->second = around(directory.parent_path());
    }
    return known->second;
  }

 private:
  std::map<std::string, std::optional<Path>> known_;
};

}  // namespace

void search_git_lfs(Search& search) {
  const Path real_root = platform::resolved_path(search.builder.root());
  LfsClones clones;
  std::map<Path, std::map<std::string, StorePath>> models_by_clone;
  for (const StorePath& model : search.models) {
    search.builder.stop_if_overdue();
    const Path path = model.under(real_root);
    // LFS also holds data sets and firmware, under some of the same endings.
    if (const auto& clone = clones.around(path.parent_path());
        clone && (is_named_as_weights(model.name()) || is_model_file(search.builder, model))) {
      models_by_clone[*clone].emplace(StorePath::within(*clone, path).value_or(model).text(),
                                      model);
    }
  }
  for (const auto& [clone, models] : models_by_clone) {
    offer_checked_out_files(search, clone, models);
  }
}

}  // namespace blobcheck::stores::files::sidecars
