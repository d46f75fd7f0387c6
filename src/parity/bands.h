#pragma once

#include <functional>
#include <span>
#include <vector>

#include "parity/access.h"
#include "parity/slice.h"

// Picture the blob in rows of `stripes` slices, so that each stripe is a column. Parity lies in
// rows too. A thread takes a band of columns, as wide as its share of memory allows, and goes down
// it row by row: the band's width is the length of a run on the disk.
namespace blobcheck::parity {

// Stripes, in rising order.
using Band = std::span<const std::uint64_t>;

// Gives each stripe to one call of `work`, which may take `bytes_each` of memory for it. Stops, and
// answers false, once a call does.
bool for_each_band(Band stripes, std::size_t bytes_each, const Threads& threads,
                   const std::function<bool(Band)>& work);

std::vector<std::uint64_t> all_stripes(const Plan& plan);

struct Cell {
  std::size_t column = 0;  // In the band.
  std::uint32_t row = 0;
};

// The slices of the blob, or of its parity.
class Grid {
 public:
  static Grid of_blob(const Plan& plan, const Read& blob);
  static Grid of_parity(const Plan& plan, const Read& file);

  // A short slice is filled up with zeros, which its CRC leaves out. Null if it cannot be read.
  // False stops the reading.
  using Visit = std::function<bool(Cell, const Slice*, std::uint32_t crc)>;

  // Visits the slices of the band that exist and are wanted, in the order of their offsets.
  // False if a visit was.
  bool read(Band band, const Visit& visit,
            const std::function<bool(Cell)>& is_wanted = nullptr) const;

 private:
  Grid(const Read& read, std::uint64_t start, std::uint64_t size, std::uint64_t stripes)
      : read_(read), start_(start), size_(size), stripes_(stripes) {}

  [[nodiscard]] bool fill(std::span<Slice> slices, std::uint64_t offset) const;
  [[nodiscard]] bool read_run(std::span<const Cell> cells, std::uint64_t offset,
                              std::span<Slice> buffer, const Visit& visit) const;

  const Read& read_;
  std::uint64_t start_;
  std::uint64_t size_;
  std::uint64_t stripes_;
};

}  // namespace blobcheck::parity
