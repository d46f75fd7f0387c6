#include "repair/work_directory.h"

#include "platform/lock_file.h"
#include "repair/own_directories.h"
#include "repair/refusal.h"
#include "state/checkpoints.h"

namespace blobcheck::repair {
namespace {

bool is_work_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  std::string_view suffix = name.substr(stem.size());
  if (suffix.starts_with(kSecondSuffix)) {
    suffix.remove_prefix(std::string_view(kSecondSuffix).size());
  }
  return state::is_digest_name(stem) &&
         (suffix.empty() || suffix == kCopyingSuffix || suffix == kAliasSuffix ||
          suffix == kPatchSuffix || suffix == kSavingSuffix || suffix == kLockSuffix);
}

bool is_tree(const platform::Entry& entry) {
  return entry.type == FileType::directory && entry.name.ends_with(kTreeSuffix) &&
         state::is_digest_name(entry.name.substr(0, entry.name.rfind('.')));
}

}  // namespace

void clear_work_name(const platform::Directory& work, const std::string& name) {
  const auto found = work.info(name);
  if (found && found->type != FileType::regular) {
    throw Refusal(fmt::format("{} is {} that blobcheck did not create; move it out of the way",
                              work.path_to(name), with_article(found->type)));
  }
  if (found) {
    work.remove(name);
  }
}

bool is_being_filled(const platform::Directory& work, const std::string& name) {
  const std::string lock = name + kLockSuffix;
  try {
    // One that a killed repair left goes with this look.
    return work.info(lock) && !platform::LockFile::try_lock(work, lock);
  } catch (const platform::Error&) {
    return true;
  }
}

void remove_work_directory_if_empty(const Inventory& store, const StorePath& parent) {
  const platform::Directory outer = open_inside(store, parent, platform::Access::change);
  if (const auto own = outer.child(std::string(kOwnDirectory))) {
    own->remove_if_empty(kWorkDirectory);
    outer.remove_if_empty(std::string(kOwnDirectory));
  }
}

StorePath Leftover::path() const {
  return parent / kOwnDirectory / kWorkDirectory / name;
}

std::vector<Leftover> find_leftovers(const Inventory& store) {
  std::vector<StorePath> parents = store.quarantine_parents;
  parents.insert(parents.end(), store.linkable_directories.begin(),
                 store.linkable_directories.end());
  if (store.lock_directory.name() != kOwnDirectory) {
    parents.push_back(store.lock_directory);
  }
  std::vector<Leftover> leftovers;
  for (const StorePath& parent : parents) {
    const auto directory =
        find_own_directory(store, parent, kWorkDirectory, platform::Access::read);
    for (const platform::Entry& entry :
         directory ? directory->list() : std::vector<platform::Entry>()) {
      if ((entry.type == FileType::regular && is_work_name(entry.name)) || is_tree(entry)) {
        leftovers.push_back({parent, entry.name,
                             directory->info(entry.name).value_or(platform::FileInfo()).size()});
      }
    }
  }
  return leftovers;
}

void delete_leftover(const Inventory& store, const Leftover& leftover, const StopCondition& stop) {
  if (const auto directory =
          find_own_directory(store, leftover.parent, kWorkDirectory, platform::Access::change)) {
    refuse_if_given_up(stop);
    const std::string copy = leftover.digest_name();
    if (is_being_filled(*directory, copy) || is_being_filled(*directory, copy + kSecondSuffix)) {
      throw locked_by_another(store.root);
    }
    if (leftover.name.ends_with(kTreeSuffix)) {
      directory->remove_tree(leftover.name);
    } else {
      clear_work_name(*directory, leftover.name);
    }
    remove_work_directory_if_empty(store, leftover.parent);
  }
}

}  // namespace blobcheck::repair
