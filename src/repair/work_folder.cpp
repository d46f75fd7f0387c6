#include "repair/work_folder.h"

#include "platform/lock_file.h"
#include "repair/own_folders.h"
#include "repair/refusal.h"
#include "state/digest_name.h"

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

}  // namespace

void clear_work_name(const platform::Folder& work, const std::string& name) {
  const auto found = work.info(name);
  if (found && found->type != FileType::regular) {
    throw Refusal(about_repair::NotOurWorkFile{work.path_to(name), found->type});
  }
  if (found) {
    work.remove(name);
  }
}

bool is_being_filled(const platform::Folder& work, const std::string& name) {
  const std::string lock = name + kLockSuffix;
  try {
    // One that a killed repair left goes with this look.
    return work.info(lock) && !platform::LockFile::try_lock(work, lock);
  } catch (const platform::Error&) {
    return true;
  }
}

void remove_work_folder_if_empty(const Inventory& store, const StorePath& parent) {
  const platform::Folder outer = open_inside(store, parent, platform::Access::change);
  if (const auto own = outer.child(std::string(kOwnFolder))) {
    own->remove_if_empty(kWorkFolder);
    outer.remove_if_empty(std::string(kOwnFolder));
  }
}

StorePath Leftover::path() const {
  return parent / kOwnFolder / kWorkFolder / name;
}

std::vector<Leftover> find_leftovers(const Inventory& store) {
  std::vector<StorePath> parents = store.quarantine_parents;
  parents.insert(parents.end(), store.linkable_folders.begin(), store.linkable_folders.end());
  std::vector<Leftover> leftovers;
  for (const StorePath& parent : parents) {
    const auto folder = find_own_folder(store, parent, kWorkFolder, platform::Access::read);
    for (const platform::Entry& entry : folder ? folder->list() : std::vector<platform::Entry>()) {
      if (entry.type == FileType::regular && is_work_name(entry.name)) {
        leftovers.push_back(
            {parent, entry.name, folder->info(entry.name).value_or(platform::FileInfo()).size()});
      }
    }
  }
  return leftovers;
}

void delete_leftover(const Inventory& store, const Leftover& leftover, const StopCondition& stop) {
  if (const auto folder =
          find_own_folder(store, leftover.parent, kWorkFolder, platform::Access::change)) {
    refuse_if_given_up(stop);
    const std::string copy = leftover.digest_name();
    if (is_being_filled(*folder, copy) || is_being_filled(*folder, copy + kSecondSuffix)) {
      throw Refusal(about_repair::StoreIsLocked{store.root});
    }
    clear_work_name(*folder, leftover.name);
    remove_work_folder_if_empty(store, leftover.parent);
  }
}

}  // namespace blobcheck::repair
