#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "domain/digest.h"
#include "parity/plan.h"

// The bytes of a parity file, as docs/parity-format.md describes them.
namespace blobcheck::parity {

// Of a stripe, parity included: what GF(256) allows.
constexpr std::uint32_t kMostSlices = 255;
// Time for each byte and memory for each stripe grow with this.
constexpr std::uint32_t kMostParitySlices = 16;
constexpr std::size_t kSectorBytes = 4096;
constexpr std::size_t kBlockBytes = 1024;

// A header, or the record of one stripe. Its last four bytes are a checksum.
using Block = std::array<std::byte, kBlockBytes>;
// The CRCs of one stripe's data slices, and then of its parity slices.
using Crcs = std::array<std::uint32_t, kMostSlices>;

constexpr std::uint64_t divided_up(std::uint64_t number, std::uint64_t divisor) {
  return number / divisor + (number % divisor == 0 ? 0 : 1);
}

// Where each part starts. The first header is at 0.
struct Layout {
  explicit Layout(const Plan& plan);

  [[nodiscard]] std::span<const std::byte> padding_bytes() const;

  std::uint64_t first_table;
  std::uint64_t padding;
  std::uint64_t parity;
  std::uint64_t last_table;
  std::uint64_t last_header;
};

// CRC-32C.
std::uint32_t crc_of(std::span<const std::byte> bytes);

Block encode_header(const Plan& plan, const Digest& digest);
// Nothing unless it is intact, is for this digest, and has a plan that makes sense.
std::optional<Plan> decode_header(const Block& header, const Digest& digest);

// A record's checksum takes in the header's and the stripe's number, so it fits no other place.
Block encode_record(const Crcs& crcs, const Block& header, std::uint64_t stripe);
std::optional<Crcs> decode_record(const Block& record, const Block& header, std::uint64_t stripe);

}  // namespace blobcheck::parity
