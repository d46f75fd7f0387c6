#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ranges.h"
#include "base/store_path.h"
#include "domain/digest.h"
#include "domain/plain_file.h"

// The text of SHA256SUMS and NAME.sha256, as sha256sum, shasum and openssl write it.
namespace blobcheck::stores::files {

constexpr std::string_view kListName = kSealedListName;
constexpr std::string_view kSidecarEnding = ".sha256";

bool is_checksum_list(std::string_view file_name);

struct ListLine {
  std::size_t number = 0;  // Counted from 1.
  ByteRange extent;        // In the list, with its line end.
  Digest digest;
  std::string name;  // Unescaped. Empty for a bare digest.
};

struct BadLine {
  std::size_t number = 0;
  std::string problem;   // Follows "line 7 ".
  std::size_t more = 0;  // How many other lines are bad.

  [[nodiscard]] std::string message() const;
};

struct ChecksumList {
  std::vector<ListLine> lines;
  std::optional<BadLine> fault;  // The first.

  // `problem` has a {} for the start of `quoted`, unless that is empty.
  void add_fault(std::size_t number, std::string_view problem, std::string_view quoted = {});
};

using NameFilter = std::function<bool(std::string_view name)>;

// A valid line is left out if `keeps` is set and refuses its name, and then costs no memory.
// Throws InvalidMetadata if the list is empty, or not text.
ChecksumList parse_checksum_list(std::string_view bytes, const NameFilter& keeps = nullptr);

// With its line end.
std::string checksum_line(const Digest& digest, const StorePath& file);

}  // namespace blobcheck::stores::files
