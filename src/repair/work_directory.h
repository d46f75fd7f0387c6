#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "platform/directory.h"

// The names in .blobcheck/work/, and what interrupted repairs left under them.
namespace blobcheck::repair {

// A copy has its digest's file name. These follow that for its own draft, and for the draft of an
// alias that is to have the same bytes.
constexpr const char* kCopyingSuffix = ".copying";
constexpr const char* kAliasSuffix = ".tag";
// These for a patch that is being gathered, and for the bytes that it will overwrite.
constexpr const char* kPatchSuffix = ".patch";
constexpr const char* kSavingSuffix = ".saving";
// This for the lock on a copy that is being filled, and this for a second copy beside such a one.
constexpr const char* kLockSuffix = ".lock";
constexpr const char* kSecondSuffix = ".second";
// And this for the draft of a symlink to the blob.
constexpr const char* kSymlinkSuffix = ".link";
// This is for a directory that `copy` assembles, which has a digest of its path.
constexpr const char* kTreeSuffix = ".tree";

// Frees one of our names in the work directory. Refuses if what has it is no regular file.
void clear_work_name(const platform::Directory& work, const std::string& name);

// Whether a running repair is filling the copy of this name, without the store's lock.
bool is_being_filled(const platform::Directory& work, const std::string& name);

void remove_work_directory_if_empty(const Inventory& store, const StorePath& parent);

// What an interrupted repair or copy left.
struct Leftover {
  StorePath parent;
  std::string name;
  std::uint64_t size = 0;

  [[nodiscard]] StorePath path() const;
  // Digest::file_name of the blob that it was for.
  [[nodiscard]] std::string digest_name() const { return name.substr(0, name.find('.')); }
};

std::vector<Leftover> find_leftovers(const Inventory& store);
void delete_leftover(const Inventory& store, const Leftover& leftover, const StopCondition& stop);

}  // namespace blobcheck::repair
