#include "parity/encoder.h"

#include "parity/bands.h"
#include "parity/reed_solomon.h"

namespace blobcheck::parity {

bool encode(const Plan& plan, const Digest& digest, const Read& blob, const Write& file,
            const Threads& threads) {
  const Layout layout(plan);
  const Block header = encode_header(plan, digest);
  const ReedSolomon code(plan);
  const std::size_t rows = plan.parity_slices;

  const auto encode_band = [&](Band band) {
    SliceBuffer memory(band.size() * rows);
    const std::span<Slice> sums = memory.slices();
    std::vector<Crcs> crcs(band.size());
    const auto add = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
      if (slice != nullptr) {
        crcs[cell.column][cell.row] = crc;
        code.add(*slice, cell.row, sums.subspan(cell.column * rows, rows));
      }
      return slice != nullptr;
    };
    if (!Grid::of_blob(plan, blob).read(band, add)) {
      return false;
    }
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < band.size(); ++column) {
        const auto& bytes = sums[column * rows + row].bytes;
        crcs[column][plan.data_slices + row] = crc_of(bytes);
        file(bytes, layout.parity + (row * plan.stripes + band[column]) * kSliceBytes);
      }
    }
    std::vector<Block> records(band.size());
    for (std::size_t column = 0; column < band.size(); ++column) {
      records[column] = encode_record(crcs[column], header, band[column]);
    }
    for (const std::uint64_t table : {layout.first_table, layout.last_table}) {
      file(std::as_bytes(std::span(records)), table + band.front() * kBlockBytes);
    }
    return true;
  };
  const std::size_t bytes_each = rows * sizeof(Slice) + sizeof(Crcs) + sizeof(Block);
  if (!for_each_band(all_stripes(plan), bytes_each, threads, encode_band)) {
    return false;
  }

  if (layout.parity > layout.padding) {
    file(layout.padding_bytes(), layout.padding);
  }
  file(header, 0);
  file(header, layout.last_header);
  return true;
}

}  // namespace blobcheck::parity
