#include "repair/quarantine/restored.h"

#include "domain/failure.h"
#include "repair/own_directories.h"

namespace blobcheck::repair {
namespace {

constexpr const char* kRestoredDirectory = "restored";

std::string mark_for(const Digest& digest, const platform::FileInfo& file) {
  return fmt::format("{}.{}", digest.file_name(), file.identity.inode);
}

}  // namespace

void mark_as_restored(const Inventory& store, const StorePath& parent, const Digest& digest,
                      const platform::FileInfo& file) {
  try {
    const platform::Directory marks = make_own_directory(store, parent, kRestoredDirectory);
    if (!marks.info(mark_for(digest, file))) {
      (void)marks.create(mark_for(digest, file));
    }
  } catch (const Failure&) {
    return;
  }
}

bool was_restored(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  return platform::is_regular_file(store.path_to(blob.quarantine_parent / kOwnDirectory /
                                                 kRestoredDirectory / mark_for(blob.digest, file)));
}

void forget_restore(const Inventory& store, const Blob& blob, const platform::FileInfo& file) {
  try {
    if (was_restored(store, blob, file)) {
      make_own_directory(store, blob.quarantine_parent, kRestoredDirectory)
          .remove(mark_for(blob.digest, file));
    }
  } catch (const Failure&) {
    return;  // At worst, another damaged file is left in place.
  }
}

}  // namespace blobcheck::repair
