#include "parity/reed_solomon.h"

#include <isa-l/erasure_code.h>

#include <cstring>

namespace blobcheck::parity {
namespace {

// What ISA-L expands each weight to.
constexpr std::size_t kTableBytes = 32;

using RowPointers = std::array<unsigned char*, kMostParitySlices>;

// ISA-L takes nothing as const.
unsigned char* for_isal(const void* bytes) {
  return static_cast<unsigned char*>(const_cast<void*>(bytes));
}

}  // namespace

ReedSolomon::ReedSolomon(const Plan& plan)
    : data_slices_(plan.data_slices),
      matrix_(weight_at(plan.parity_slices, 0)),
      tables_(kTableBytes * plan.data_slices * plan.parity_slices) {
  const auto data = static_cast<int>(plan.data_slices);
  const auto parity = static_cast<int>(plan.parity_slices);
  gf_gen_cauchy1_matrix(matrix_.data(), data + parity, data);
  ec_init_tables(data, parity, &matrix_[weight_at(0, 0)], tables_.data());
}

std::size_t ReedSolomon::weight_at(std::uint32_t parity_row, std::uint32_t data_row) const {
  return (std::size_t{data_slices_} + parity_row) * data_slices_ + data_row;
}

void ReedSolomon::add(const Slice& data, std::uint32_t row, std::span<Slice> sums) const {
  RowPointers targets{};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    targets[i] = for_isal(&sums[i]);
  }
  ec_encode_data_update(kSliceBytes, static_cast<int>(data_slices_), static_cast<int>(sums.size()),
                        static_cast<int>(row), for_isal(tables_.data()), for_isal(&data),
                        targets.data());
}

void ReedSolomon::solve(std::span<const std::uint32_t> lost, std::span<const std::uint32_t> usable,
                        std::span<Slice> sums) const {
  const auto count = static_cast<int>(lost.size());
  std::vector<unsigned char> weights;
  for (const std::uint32_t parity_row : usable) {
    for (const std::uint32_t data_row : lost) {
      weights.push_back(matrix_[weight_at(parity_row, data_row)]);
    }
  }
  std::vector<unsigned char> inverse(weights.size());
  gf_invert_matrix(weights.data(), inverse.data(), count);
  std::vector<unsigned char> tables(kTableBytes * inverse.size());
  ec_init_tables(count, count, inverse.data(), tables.data());

  // A sector at a time, so that the results need little room of their own.
  std::vector<unsigned char> results(lost.size() * kSectorBytes);
  for (std::size_t at = 0; at < kSliceBytes; at += kSectorBytes) {
    RowPointers sources{};
    RowPointers targets{};
    for (std::size_t i = 0; i < lost.size(); ++i) {
      sources[i] = for_isal(&sums[usable[i]].bytes[at]);
      targets[i] = &results[i * kSectorBytes];
    }
    ec_encode_data(kSectorBytes, count, count, tables.data(), sources.data(), targets.data());
    for (std::size_t i = 0; i < lost.size(); ++i) {
      std::memcpy(sources[i], targets[i], kSectorBytes);
    }
  }
}

}  // namespace blobcheck::parity
