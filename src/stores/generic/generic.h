#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stores/files/folder_contents.h"
#include "stores/recognition.h"

// Any folder of files that are named by their SHA-256, at any depth.
namespace blobcheck::stores::generic {

constexpr std::string_view kKind = "generic";

// For <hex>, sha256-<hex> and sha256:<hex> in any folder, and for <xx>/<rest of hex>.
std::optional<Digest> digest_in_name(std::string_view folder_name, std::string_view name);

// What a reading leaves to others.
struct LeftOut {
  std::vector<Recognised> stores;  // Known ones, which it does not enter.
  std::vector<Path> links;         // To folders.
};

// On its way, it notes the plain files in `contents`.
void add_blobs(Builder& builder, LeftOut& left_out, files::FolderContents& contents);

}  // namespace blobcheck::stores::generic
