#pragma once

#include <span>
#include <vector>

#include "parity/slice.h"

namespace blobcheck::parity {

// The arithmetic of one stripe. Its rows of data and of parity are each counted from 0.
//
// Each parity slice is a weighted sum of the data slices, in a field where adding twice undoes
// itself. So the same `add` that makes parity from zeros takes intact slices out of stored parity,
// which leaves sums of the lost ones alone. Every square part of a Cauchy matrix has an inverse, so
// any n of these sums give n lost slices.
class ReedSolomon {
 public:
  explicit ReedSolomon(const Plan& plan);

  // `sums` has a slice for each parity row.
  void add(const Slice& data, std::uint32_t row, std::span<Slice> sums) const;
  // Finds the `lost` rows from as many `usable` rows of `sums`, to which all others were added.
  // Each takes the place of the sum in the same position of `usable`.
  void solve(std::span<const std::uint32_t> lost, std::span<const std::uint32_t> usable,
             std::span<Slice> sums) const;

 private:
  [[nodiscard]] std::size_t weight_at(std::uint32_t parity_row, std::uint32_t data_row) const;

  std::uint32_t data_slices_;
  std::vector<unsigned char> matrix_;
  std::vector<unsigned char> tables_;
};

}  // namespace blobcheck::parity
