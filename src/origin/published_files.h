#pragma once

#include <map>

#include "domain/inventory.h"
#include "origin/identity.h"

// Makes blobs of the files that a publisher vouches for, so that the ordinary check and repair
// apply to them.
namespace blobcheck::origin {

struct IdentifiedFile {
  LocalFile local;
  Identity identity;
  bool is_new = false;  // No listing of the store has it.
};
using IdentifiedFiles = std::map<StorePath, IdentifiedFile>;

// For any listing of the store. It touches no file.
void add_publishers(Inventory& inventory, const IdentifiedFiles& files);

// The digest that the file's blob gets, if it becomes one or changes.
std::optional<Digest> digest_for(const IdentifiedFile& file);

// Whether the publisher has settled what this file is, which then counts instead of its sidecar.
bool overrules_sidecar(const IdentifiedFiles& files, const Blob& blob);

}  // namespace blobcheck::origin
