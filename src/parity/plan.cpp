#include "parity/plan.h"

#include <algorithm>
#include <cmath>

#include "parity/layout.h"

namespace blobcheck::parity {

std::uint64_t Plan::parity_bytes() const {
  return stripes * parity_slices * kSliceBytes;
}

std::uint64_t Plan::file_size() const {
  return Layout(*this).last_header + kBlockBytes;
}

std::uint64_t Plan::longest_hole() const {
  // A hole that starts inside a slice touches one more.
  return parity_bytes() >= blob_size ? blob_size : parity_bytes() - kSliceBytes;
}

Plan plan_for(std::uint64_t blob_size, double percent) {
  percent = percent > kLeastPercent ? std::min(percent, kMostPercent) : kLeastPercent;
  const std::uint64_t slices = divided_up(blob_size, kSliceBytes);
  const auto bytes =
      static_cast<std::uint64_t>(std::ceil(static_cast<double>(blob_size) * percent / 100));
  // With less than two, a hole of two bytes could be too long.
  const std::uint64_t wanted =
      std::min(slices, std::max<std::uint64_t>(2, divided_up(bytes, kSliceBytes)));

  // The longer the stripes, the more scattered damage the same parity repairs.
  const auto fitting = static_cast<std::uint32_t>(kMostSlices * percent / (100 + percent));
  const std::uint32_t most = std::clamp(fitting, 1U, kMostParitySlices);
  const std::uint64_t stripes =
      std::max(divided_up(wanted, most), divided_up(slices, kMostSlices - most));
  return {.blob_size = blob_size,
          .stripes = stripes,
          .data_slices = static_cast<std::uint32_t>(divided_up(slices, stripes)),
          .parity_slices = static_cast<std::uint32_t>(divided_up(wanted, stripes))};
}

}  // namespace blobcheck::parity
