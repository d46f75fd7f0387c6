#pragma once

#include <cstdint>

// Reed-Solomon parity for one blob. Nothing here touches a file, and nothing here is trusted: only
// the blob's digest accepts what it rebuilds.
namespace blobcheck::parity {

constexpr std::uint64_t kSliceBytes = 64 * 1024;
constexpr double kLeastPercent = 0.4;
constexpr double kMostPercent = 100;

// Stripe i has the blob's slices i, i + stripes, i + 2 * stripes and so on.
struct Plan {
  std::uint64_t blob_size = 0;
  std::uint64_t stripes = 0;
  std::uint32_t data_slices = 0;  // Of each stripe. Those past the blob's end are zeros.
  std::uint32_t parity_slices = 0;

  [[nodiscard]] std::uint64_t parity_bytes() const;
  [[nodiscard]] std::uint64_t file_size() const;
  // Any one hole of this length repairs, wherever it lies.
  [[nodiscard]] std::uint64_t longest_hole() const;
  bool operator==(const Plan&) const = default;
};

// With at least `percent` of the size as parity. The size is above 0.
Plan plan_for(std::uint64_t blob_size, double percent);

}  // namespace blobcheck::parity
