#include "parity/bands.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/units.h"

namespace blobcheck::parity {
namespace {

constexpr std::size_t kBytesForAllBands = 36 * kMiB;
// Each has a buffer, and at least one stripe.
constexpr std::size_t kMostWorkers = 32;
// Few enough to be in the core's cache still when they are used.
constexpr std::size_t kSlicesInARead = 4;

}  // namespace

bool for_each_band(Band stripes, std::size_t bytes_each, const Threads& threads,
                   const std::function<bool(Band)>& work) {
  if (stripes.empty()) {
    return true;
  }
  const std::size_t workers =
      std::clamp<std::size_t>(threads.count, 1, std::min(kMostWorkers, stripes.size()));
  const std::size_t widest = std::max<std::size_t>(1, kBytesForAllBands / workers / bytes_each);
  const std::size_t rounds = divided_up(stripes.size(), widest * workers);
  const std::size_t width = divided_up(stripes.size(), rounds * workers);

  std::atomic<bool> has_failed = false;
  Threads{threads.pool, workers}.for_each(divided_up(stripes.size(), width), [&](std::size_t band) {
    const Band rest = stripes.subspan(band * width);
    if (!has_failed && !work(rest.first(std::min(width, rest.size())))) {
      has_failed = true;
    }
  });
  return !has_failed;
}

std::vector<std::uint64_t> all_stripes(const Plan& plan) {
  std::vector<std::uint64_t> stripes(plan.stripes);
  std::iota(stripes.begin(), stripes.end(), std::uint64_t{0});
  return stripes;
}

Grid Grid::of_blob(const Plan& plan, const Read& blob) {
  return {blob, 0, plan.blob_size, plan.stripes};
}

Grid Grid::of_parity(const Plan& plan, const Read& file) {
  return {file, Layout(plan).parity, plan.parity_bytes(), plan.stripes};
}

bool Grid::read(Band band, const Visit& visit, const std::function<bool(Cell)>& is_wanted) const {
  SliceBuffer memory(kSlicesInARead);
  const std::span<Slice> buffer = memory.slices();
  std::vector<Cell> run;
  std::uint64_t run_offset = 0;
  for (std::uint32_t row = 0; row * stripes_ * kSliceBytes < size_; ++row) {
    for (std::size_t column = 0; column < band.size(); ++column) {
      const std::uint64_t offset = (row * stripes_ + band[column]) * kSliceBytes;
      if (offset >= size_ || (is_wanted && !is_wanted({column, row}))) {
        continue;
      }
      if (run.size() == buffer.size() || offset != run_offset + run.size() * kSliceBytes) {
        if (!read_run(run, run_offset, buffer, visit)) {
          return false;
        }
        run.clear();
        run_offset = offset;
      }
      run.push_back({column, row});
    }
  }
  return read_run(run, run_offset, buffer, visit);
}

bool Grid::fill(std::span<Slice> slices, std::uint64_t offset) const {
  const std::span<std::byte> room = std::as_writable_bytes(slices);
  const std::size_t length = std::min<std::uint64_t>(room.size(), size_ - offset);
  if (!read_(room.first(length), start_ + offset)) {
    return false;
  }
  std::ranges::fill(room.subspan(length), std::byte{0});
  return true;
}

bool Grid::read_run(std::span<const Cell> cells, std::uint64_t offset, std::span<Slice> buffer,
                    const Visit& visit) const {
  const bool has_all = cells.size() > 1 && fill(buffer.first(cells.size()), offset);
  for (std::size_t i = 0; i < cells.size(); ++i, offset += kSliceBytes) {
    const bool has_it = has_all || fill(buffer.subspan(i, 1), offset);
    const auto bytes = std::span(buffer[i].bytes).first(std::min(kSliceBytes, size_ - offset));
    if (!visit(cells[i], has_it ? &buffer[i] : nullptr, has_it ? crc_of(bytes) : 0)) {
      return false;
    }
  }
  return true;
}

}  // namespace blobcheck::parity
