#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ranges.h"
#include "base/store_path.h"
#include "domain/digest.h"
#include "domain/messages/models.h"
#include "domain/plain_file.h"

// The text of SHA256SUMS and NAME.sha256, as sha256sum, shasum and openssl write it.
namespace blobcheck::stores::files {

constexpr std::string_view kListName = kSealedListName;
constexpr std::string_view kSidecarEnding = ".sha256";

bool is_checksum_list(std::string_view file_name);

struct ListLine {
  std::size_t number = 0;  // Counted from 1.
  ByteRange place;         // In the list, with its line end.
  Digest digest;
  std::string name;  // Unescaped. Empty for a bare digest.
};

struct ChecksumList {
  std::vector<ListLine> lines;
  std::optional<about_models::BadLine> fault;  // The first, which counts the others.

  void add_fault(about_models::BadLine::Cause cause, std::size_t number, std::string_view text);
};

// Throws InvalidMetadata if it is empty, or no text.
ChecksumList parse_checksum_list(std::string_view bytes);

// With its line end.
std::string checksum_line(const Digest& digest, const StorePath& file);

}  // namespace blobcheck::stores::files
