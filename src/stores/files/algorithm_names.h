#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "domain/digest.h"

// How people name algorithms: in a digest's label, and in the name of a checksum list.
namespace blobcheck::stores::files {

// "SHA256", "sha-256", "SHA2-256" and the like.
std::optional<Algorithm> algorithm_called(std::string_view label);
// Whether it speaks of one that we lack. Those have the lengths of ours, so only a name tells.
bool names_foreign_algorithm(std::string_view text);
std::optional<Digest> digest_by_length(std::string_view hex);

// What the name of a checksum list says of it.
struct ListName {
  // SHA256SUMS and NAME.sha256. Other names are also those of files that have nothing to do with
  // models, so a fault in one is only a notice.
  bool is_strict = false;
  bool is_foreign = false;
  // Both are set only for NAME.ALGORITHM.
  std::string stem;
  std::optional<Algorithm> algorithm;
};

std::optional<ListName> list_name_of(std::string_view file_name);

}  // namespace blobcheck::stores::files
