#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include "base/store_path.h"
#include "domain/inventory.h"
#include "stores/store.h"

// Where `protect` keeps its files, and what it calls them.
namespace blobcheck::repair {

constexpr const char* kProtectionDraftSuffix = ".draft";

// The directory in --to, which several stores and machines may share. It must never change.
std::string protection_directory_of(const Path& real_root);
// Whether a directory of protection outside the store was made for this store.
bool is_protection_for(const stores::Store& store, const Path& directory);
// The file records that `protect --to` kept for this store in or below these directories.
std::vector<Path> file_records_in(const std::vector<Path>& directories, const stores::Store& store);
// The same store, but each reading of it uses those records, and so sees what has decayed since.
stores::Store with_records_from(stores::Store store, std::vector<Path> directories);

// The one whose .blobcheck/ is for this file of metadata.
StorePath own_parent_of(const Inventory& store, const StorePath& metadata);

std::string name_of_copy(const Digest& digest);
std::string name_of_parity(const Digest& digest);
std::string name_of_manifest_copy(const StorePath& manifest);
// The copy that the present one replaced.
std::string name_of_previous_copy(const StorePath& manifest);
bool is_manifest_copy_name(std::string_view name);
bool is_protection_name(std::string_view name);

// The store's own first. A plain file may have been protected from a directory above or below.
std::vector<Path> protection_directories_of(const Inventory& store, const Blob& blob);

// Whether the store itself has a copy or parity, intact or not.
bool has_protection(const Inventory& store, const Blob& blob);
bool has_protection(const Inventory& store, const StorePath& metadata);

std::string encode_manifest_copy(const StorePath& path, std::string_view bytes);
// Nothing if it is damaged, in a later version, or of another path.
std::optional<std::string> decode_manifest_copy(std::string_view file, const StorePath& path);

}  // namespace blobcheck::repair
