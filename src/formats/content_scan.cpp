#include "formats/content_scan.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "base/zeros.h"
#include "formats/cursor.h"
#include "formats/nan_search.h"
#include "formats/tensors.h"
#include "formats/zero_runs.h"

namespace blobcheck::formats {
namespace {

using Chunk = std::span<const std::byte>;

// Random bytes show only a NaN here and there, in quantized weights least of all.
constexpr std::uint64_t kGapBetweenNans = 32 * kKiB;
constexpr std::uint64_t kFewestPagesOfHole = kShortestHole - kZeroPageBytes;
constexpr std::size_t kMostKeptRanges = 1U << 17U;

std::uint32_t zip_crc(std::uint32_t so_far, Chunk bytes) {
  return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

// Of two polynomials modulo the CRC's own. The highest bit is the coefficient of x^0.
std::uint32_t polynomial_product(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint32_t kPolynomial = 0xEDB88320;
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1U) {
    product ^= (a >> 31U) * b;
    b = (b >> 1U) ^ ((b & 1U) * kPolynomial);
  }
  return product;
}

// A CRC is linear: that of a whole is the XOR of those of its pieces, each multiplied by x^8 for
// every byte that follows it. So the pieces may come in any order.
std::uint32_t share_of_crc(Chunk piece, std::uint64_t bytes_after) {
  std::uint32_t share = zip_crc(0, piece);
  for (std::uint32_t power = 1U << 23U; bytes_after != 0; bytes_after >>= 1U) {
    share = (bytes_after & 1U) != 0 ? polynomial_product(share, power) : share;
    power = polynomial_product(power, power);
  }
  return share;
}

Chunk part_within(Chunk chunk, std::uint64_t offset, std::uint64_t begin, std::uint64_t end) {
  const std::uint64_t first = std::max(begin, offset);
  return chunk.subspan(first - offset, std::min(end, offset + chunk.size()) - first);
}

}  // namespace

Ranges ContentFaults::all_ranges() const {
  Ranges all = holes;
  all.insert(all.end(), nans.begin(), nans.end());
  for (const ChecksummedRange& member : failed_checksums) {
    all.push_back(member.range);
  }
  return joined(std::move(all));
}

ContentScan::ContentScan(TensorLayout layout)
    : layout_(std::move(layout)),
      tensors_with_nans_(layout_.tensors.size()),
      crcs_(layout_.checksums.size()) {}

void ContentScan::take(Chunk chunk, std::uint64_t offset) {
  const std::uint64_t end = offset + chunk.size();
  const auto& members = layout_.checksums;
  for (auto member = std::ranges::upper_bound(members, offset, {},
                                              [](const auto& one) { return one.range.end(); });
       member != members.end() && member->range.offset < end; ++member) {
    const std::uint64_t member_end = member->range.end();
    const std::uint32_t share =
        share_of_crc(part_within(chunk, offset, member->range.offset, member_end),
                     member_end - std::min(member_end, end));
    const std::lock_guard lock(mutex_);
    crcs_[static_cast<std::size_t>(member - members.begin())] ^= share;
  }
  for (auto tensor = std::ranges::upper_bound(layout_.tensors, offset, {}, &Tensor::end);
       tensor != layout_.tensors.end() && tensor->begin < end; ++tensor) {
    if (tensor->encoding.type != FloatType::none) {
      note_nans(part_within(chunk, offset, tensor->begin, tensor->end),
                std::max(offset, tensor->begin), *tensor);
    }
  }
  note_zeros(chunk, offset);
}

void ContentScan::note_zeros(Chunk chunk, std::uint64_t offset) {
  for (std::size_t begin = 0, end = 0; begin < chunk.size(); begin = end + kZeroPageBytes) {
    for (end = begin; end < chunk.size();) {
      const Chunk page =
          chunk.subspan(end, std::min<std::size_t>(kZeroPageBytes, chunk.size() - end));
      if (!is_all_zero(page)) {
        break;
      }
      end += page.size();
    }
    // A short run may go on in the next chunk.
    if (end > begin && (end - begin >= kFewestPagesOfHole || begin == 0 || end == chunk.size())) {
      const std::lock_guard lock(mutex_);
      zero_pages_.push_back({offset + begin, end - begin});
      if (zero_pages_.size() == kMostKeptRanges) {
        zero_pages_ = joined(std::move(zero_pages_));
        zero_pages_.resize(std::min(zero_pages_.size(), kMostKeptRanges / 2));
      }
    }
  }
}

void ContentScan::note_nans(Chunk bytes, std::uint64_t offset, const Tensor& tensor) {
  const Encoding encoding = tensor.encoding;
  // The chunk may begin inside a float, whose last byte then has the top of its exponent.
  const std::size_t width = width_of(encoding.type);
  if (const std::size_t earlier = (offset - tensor.begin) % width;
      earlier > 0 && bytes.size() >= width - earlier &&
      (bytes[width - earlier - 1] & std::byte{0x7C}) == std::byte{0x7C}) {
    const std::lock_guard lock(mutex_);
    cut_floats_.emplace_back(offset - earlier, &tensor);
  }

  if (!find_nans(bytes, offset - tensor.begin, encoding)) {
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += kGapBetweenNans) {
    const Chunk piece =
        bytes.subspan(at, std::min<std::size_t>(kGapBetweenNans + width - 1, bytes.size() - at));
    if (const auto found = find_nans(piece, offset + at - tensor.begin, encoding)) {
      add_nans({offset + at + found->offset, found->length}, tensor);
    }
  }
}

void ContentScan::add_nans(ByteRange range, const Tensor& tensor) {
  const std::lock_guard lock(mutex_);
  tensors_with_nans_[static_cast<std::size_t>(&tensor - layout_.tensors.data())] = true;
  nans_.push_back(range);
  if (nans_.size() == kMostKeptRanges) {
    for (std::uint64_t gap = kGapBetweenNans; nans_.size() > kMostKeptRanges / 2; gap *= 2) {
      nans_ = joined(std::move(nans_), gap);
    }
  }
}

void ContentScan::check_cut_floats(const Bytes& file) {
  for (const auto& [offset, tensor] : cut_floats_) {
    const std::string bytes = bytes_at(file, offset, width_of(tensor->encoding.type));
    if (find_nans(std::as_bytes(std::span(bytes)), offset - tensor->begin, tensor->encoding)) {
      add_nans({offset, bytes.size()}, *tensor);
    }
  }
}

ContentFaults ContentScan::finish(const Bytes& file, bool zeros_are_vouched_for) {
  ContentFaults faults;
  Ranges checksummed;
  for (std::size_t i = 0; i < crcs_.size(); ++i) {
    checksummed.push_back(layout_.checksums[i].range);
    if (crcs_[i] != layout_.checksums[i].crc) {
      faults.failed_checksums.push_back(layout_.checksums[i]);
    }
  }
  for (const ByteRange pages : zeros_are_vouched_for ? Ranges() : joined(std::move(zero_pages_))) {
    if (pages.length >= kFewestPagesOfHole && !overlaps(checksummed, pages)) {
      if (const auto hole = as_hole(file, layout_.tensors, pages)) {
        faults.holes.push_back(*hole);
      }
    }
  }

  // Joining the NaNs' ranges may bridge an intact tensor, which must not be named.
  check_cut_floats(file);
  Ranges touched = faults.all_ranges();
  for (std::size_t i = 0; i < tensors_with_nans_.size(); ++i) {
    if (tensors_with_nans_[i]) {
      touched.push_back({layout_.tensors[i].begin, 1});
    }
  }
  faults.tensors = names_touched_by(joined(std::move(touched)), layout_);
  faults.nans = joined(std::move(nans_), kGapBetweenNans);
  return faults;
}

bool has_its_crc(const Bytes& file, const ChecksummedRange& member) {
  std::uint32_t crc = 0;
  for (std::uint64_t at = member.range.offset; at < member.range.end(); at += kMiB) {
    const std::string bytes = bytes_at(file, at, std::min(kMiB, member.range.end() - at));
    crc = zip_crc(crc, std::as_bytes(std::span(bytes)));
  }
  return crc == member.crc;
}

}  // namespace blobcheck::formats
