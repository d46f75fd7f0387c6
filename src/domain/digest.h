#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace blobcheck {

enum class Algorithm : std::uint8_t { sha256, sha512, git_sha1, md5, sha1 };

// SHA-256's state between two blocks. After the padding, it is the digest.
using ChainValue = std::array<std::uint32_t, 8>;

struct Digest {
  Algorithm algorithm = Algorithm::sha256;
  std::string hex;  // Lower case, and of the algorithm's length.

  static std::optional<Digest> from_hex(Algorithm algorithm, std::string_view hex);
  static Digest from_bytes(Algorithm algorithm, std::span<const unsigned char> bytes);
  static Digest from_chain(const ChainValue& last);
  // Reads what `text` writes, such as "sha256:<hex>".
  static std::optional<Digest> parse(std::string_view text);
  // The same without MD5 and plain SHA-1, by which no store names its blobs.
  static std::optional<Digest> parse_blob_name(std::string_view text);

  [[nodiscard]] std::string text() const;
  // "sha256-<hex>", which every file system accepts.
  [[nodiscard]] std::string file_name() const;

  bool operator==(const Digest&) const = default;
};

std::string_view name_of(Algorithm algorithm);

}  // namespace blobcheck
