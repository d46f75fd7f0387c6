#pragma once

#include "stores/store.h"

// The stores for digests that the user gives: in a list that is an argument, or with --digest.
namespace blobcheck::stores::files {

// Whether a file of any name has a digest and a file's name in its first lines.
bool begins_as_list(const Path& file);

// Both paths are absolute.
Store store_of_list(const Path& list);
Store store_with_digest(const Path& file, const Digest& digest);

}  // namespace blobcheck::stores::files
