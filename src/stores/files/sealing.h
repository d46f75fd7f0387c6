#pragma once

#include <string>
#include <vector>

#include <set>
#include "domain/seal.h"
#include "stores/files/listed_files.h"

// Which files `seal` is about, and the list that it writes.
namespace blobcheck::stores::files {

struct SealCandidate {
  UndigestedFile file;  // With a format if its structure can be checked.
  std::optional<Digest> listed_digest;
  bool is_in_own_list = false;
  std::shared_ptr<const PlainFile> plain;  // Of a listed file.
  // Of one that is not: what was recorded before it was moved, or before its line was lost.
  std::vector<state::FileRecord> earlier_records;
};

struct SealPlan {
  Inventory inventory;
  ListedFiles listed;
  std::vector<SealCandidate> candidates;  // Those with a digest too.
  std::vector<SealEntry> left_out;
};

// Throws Failure if the directory cannot be sealed, and Stopped.
SealPlan plan_sealing(const Path& directory, bool updates, const StopCondition& stop,
                      bool enters_subdirectories = true);

// Keeps only what concerns these files of the directory. One that it has no use for is refused.
void narrow_to_files(SealPlan& plan, const std::set<std::string>& names);

// The directory's own list with these changes. Every other byte of it stays.
std::string list_after(const ListedFiles& listed, const std::vector<SealEntry>& entries);

// The store that `directory` is or lies in, if that has digests for all its files.
std::optional<Recognised> store_that_forbids_sealing(const Path& directory,
                                                     const StopCondition& stop);

}  // namespace blobcheck::stores::files
