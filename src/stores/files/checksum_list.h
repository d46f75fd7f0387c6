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

// The text of a checksum list, as sha256sum, md5sum, shasum and openssl write it.
namespace blobcheck::stores::files {

constexpr std::string_view kListName = kSealedListName;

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
  std::optional<BadLine> fault;   // The first.
  std::size_t foreign_lines = 0;  // Those that name an algorithm that we lack. They are no fault.

  // `problem` has a {} for the start of `quoted`, unless that is empty.
  void add_fault(std::size_t number, std::string_view problem, std::string_view quoted = {});
};

using NameFilter = std::function<bool(std::string_view name)>;

// A valid line is left out if `keeps` is set and refuses its name, and then costs no memory.
// Throws InvalidMetadata if the list is empty, not text, or a failed download.
ChecksumList parse_checksum_list(std::string_view bytes, const NameFilter& keeps = nullptr);

// A digest as it is copied from a web page: of any case, with or without a label and blanks.
std::optional<Digest> parse_typed_digest(std::string_view text);

// With its line end.
std::string checksum_line(const Digest& digest, const StorePath& file);

}  // namespace blobcheck::stores::files
