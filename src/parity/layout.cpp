#include "parity/layout.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cstring>
#include <string_view>

namespace blobcheck::parity {
namespace {

constexpr std::string_view kFirstLine = "blobcheck parity 1\n";
constexpr std::size_t kBlobSizeAt = 32;
constexpr std::size_t kStripesAt = 40;
constexpr std::size_t kDataSlicesAt = 48;
constexpr std::size_t kParitySlicesAt = 52;
constexpr std::size_t kDigestAt = 56;
constexpr std::size_t kChecksumAt = kBlockBytes - sizeof(std::uint32_t);
static_assert(sizeof(Crcs) == kChecksumAt);

// Up to here, no offset in a parity file overflows.
constexpr std::uint64_t kLargestBlob = std::uint64_t{1} << 56;

template <typename Number>
void put(std::span<std::byte> bytes, std::size_t at, Number number) {
  boost::endian::native_to_little_inplace(number);
  std::memcpy(&bytes[at], &number, sizeof number);
}

template <typename Number>
Number get(const Block& block, std::size_t at) {
  Number number = 0;
  std::memcpy(&number, &block[at], sizeof number);
  return boost::endian::little_to_native(number);
}

void put_text(Block& block, std::size_t at, std::string_view text) {
  std::memcpy(&block[at], text.data(), std::min(text.size(), kChecksumAt - at));
}

std::uint32_t own_crc(const Block& block) {
  return crc_of(std::span(block).first(kChecksumAt));
}

std::uint32_t record_checksum(const Block& record, const Block& header, std::uint64_t stripe) {
  std::array<std::byte, 16> parts{};
  put(parts, 0, own_crc(record));
  put(parts, 4, get<std::uint32_t>(header, kChecksumAt));
  put(parts, 8, stripe);
  return crc_of(parts);
}

bool makes_sense(const Plan& plan) {
  const std::uint64_t slices = divided_up(plan.blob_size, kSliceBytes);
  return plan.blob_size <= kLargestBlob && plan.stripes >= 1 && plan.stripes <= slices &&
         plan.parity_slices >= 1 && plan.parity_slices <= kMostParitySlices &&
         plan.data_slices <= kMostSlices - plan.parity_slices &&
         plan.data_slices == divided_up(slices, plan.stripes);
}

}  // namespace

Layout::Layout(const Plan& plan)
    : first_table(kBlockBytes),
      padding(first_table + plan.stripes * kBlockBytes),
      parity(divided_up(padding, kSectorBytes) * kSectorBytes),
      last_table(parity + plan.parity_bytes()),
      last_header(last_table + plan.stripes * kBlockBytes) {}

std::span<const std::byte> Layout::padding_bytes() const {
  static constexpr std::array<std::byte, kSectorBytes> kZeros{};
  return std::span(kZeros).first(parity - padding);
}

std::uint32_t crc_of(std::span<const std::byte> bytes) {
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

Block encode_header(const Plan& plan, const Digest& digest) {
  Block header{};
  put_text(header, 0, kFirstLine);
  put(header, kBlobSizeAt, plan.blob_size);
  put(header, kStripesAt, plan.stripes);
  put(header, kDataSlicesAt, plan.data_slices);
  put(header, kParitySlicesAt, plan.parity_slices);
  put_text(header, kDigestAt, digest.text());
  put(header, kChecksumAt, own_crc(header));
  return header;
}

std::optional<Plan> decode_header(const Block& header, const Digest& digest) {
  const Plan plan{.blob_size = get<std::uint64_t>(header, kBlobSizeAt),
                  .stripes = get<std::uint64_t>(header, kStripesAt),
                  .data_slices = get<std::uint32_t>(header, kDataSlicesAt),
                  .parity_slices = get<std::uint32_t>(header, kParitySlicesAt)};
  if (header != encode_header(plan, digest) || !makes_sense(plan)) {
    return std::nullopt;
  }
  return plan;
}

Block encode_record(const Crcs& crcs, const Block& header, std::uint64_t stripe) {
  Block record{};
  for (std::size_t i = 0; i < crcs.size(); ++i) {
    put(record, i * sizeof(std::uint32_t), crcs[i]);
  }
  put(record, kChecksumAt, record_checksum(record, header, stripe));
  return record;
}

std::optional<Crcs> decode_record(const Block& record, const Block& header, std::uint64_t stripe) {
  if (get<std::uint32_t>(record, kChecksumAt) != record_checksum(record, header, stripe)) {
    return std::nullopt;
  }
  Crcs crcs{};
  for (std::size_t i = 0; i < crcs.size(); ++i) {
    crcs[i] = get<std::uint32_t>(record, i * sizeof(std::uint32_t));
  }
  return crcs;
}

}  // namespace blobcheck::parity
