#include "parity/parity_file.h"

#include <algorithm>
#include <bitset>
#include <mutex>

#include "parity/reed_solomon.h"

namespace blobcheck::parity {
namespace {

using Rows = std::bitset<kMostSlices>;

// Far more than it takes: runs on the disk are long enough even so.
constexpr std::size_t kBytesToCompareAStripe = 16 * 1024;

std::vector<std::uint32_t> first_of(const Rows& rows, std::size_t count) {
  std::vector<std::uint32_t> first;
  for (std::uint32_t row = 0; row < rows.size() && first.size() < count; ++row) {
    if (rows[row]) {
      first.push_back(row);
    }
  }
  return first;
}

ByteRange range_of_slice(const Plan& plan, std::uint64_t slice) {
  const std::uint64_t offset = slice * kSliceBytes;
  return {offset, std::min(kSliceBytes, plan.blob_size - offset)};
}

// A flag for each slice, with those past the blob's end: 2 MiB for each TiB.
std::vector<bool> slice_flags(const Plan& plan) {
  return std::vector<bool>(plan.stripes * plan.data_slices);
}

Ranges ranges_of_slices(const Plan& plan, const std::vector<bool>& flags) {
  Ranges ranges;
  for (std::uint64_t slice = 0; slice < flags.size(); ++slice) {
    if (flags[slice] && slice > 0 && flags[slice - 1]) {
      ranges.back().length += range_of_slice(plan, slice).length;
    } else if (flags[slice]) {
      ranges.push_back(range_of_slice(plan, slice));
    }
  }
  return ranges;
}

}  // namespace

struct ParityFile::Stripe {
  std::optional<Crcs> crcs;
  Rows lost;    // Of the data.
  Rows usable;  // Of the parity.

  [[nodiscard]] bool matches(std::size_t index, const Slice* slice, std::uint32_t crc) const {
    return slice != nullptr && crcs && (*crcs)[index] == crc;
  }
  [[nodiscard]] bool can_repair() const { return lost.count() <= usable.count(); }
};

ParityFile::ParityFile(Read file, std::uint64_t file_size, const Plan& plan, const Block& header)
    : file_(std::move(file)), file_size_(file_size), plan_(plan), header_(header) {}

std::optional<ParityFile> ParityFile::open(Read file, std::uint64_t file_size,
                                           const Digest& digest) {
  if (file_size < kBlockBytes) {
    return std::nullopt;
  }
  for (const std::uint64_t offset : {std::uint64_t{0}, file_size - kBlockBytes}) {
    Block header{};
    const auto plan = file(header, offset) ? decode_header(header, digest) : std::nullopt;
    // With a table in the file, its real size bounds the stripes, and so all time and memory.
    if (plan && Layout(*plan).padding <= file_size) {
      return ParityFile(std::move(file), file_size, *plan, header);
    }
  }
  return std::nullopt;
}

const Plan& ParityFile::plan() const {
  return plan_;
}

std::optional<Crcs> ParityFile::record_in(std::uint64_t table, std::uint64_t stripe) const {
  Block record{};
  if (!file_(record, table + stripe * kBlockBytes)) {
    return std::nullopt;
  }
  return decode_record(record, header_, stripe);
}

std::optional<Crcs> ParityFile::record_of(std::uint64_t stripe) const {
  const Layout layout(plan_);
  const auto first = record_in(layout.first_table, stripe);
  return first ? first : record_in(layout.last_table, stripe);
}

std::vector<ParityFile::Stripe> ParityFile::stripes_of(Band band) const {
  std::vector<Stripe> stripes(band.size());
  for (std::size_t column = 0; column < band.size(); ++column) {
    stripes[column].crcs = record_of(band[column]);
  }
  return stripes;
}

bool ParityFile::is_intact(const Threads& threads) const {
  const Layout layout(plan_);
  const auto holds = [&](std::span<const std::byte> expected, std::uint64_t offset) {
    std::array<std::byte, kSectorBytes> room{};
    const auto found = std::span(room).first(expected.size());
    return found.empty() || (file_(found, offset) && std::ranges::equal(found, expected));
  };
  const auto is_band_intact = [&](Band band) {
    std::vector<Stripe> stripes(band.size());
    for (std::size_t column = 0; column < band.size(); ++column) {
      stripes[column].crcs = record_in(layout.first_table, band[column]);
    }
    for (std::size_t column = 0; column < band.size(); ++column) {
      if (stripes[column].crcs != record_in(layout.last_table, band[column])) {
        return false;
      }
    }
    const auto compare = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
      return stripes[cell.column].matches(plan_.data_slices + cell.row, slice, crc);
    };
    return Grid::of_parity(plan_, file_).read(band, compare);
  };
  return file_size_ == plan_.file_size() && holds(header_, 0) &&
         holds(header_, layout.last_header) && holds(layout.padding_bytes(), layout.padding) &&
         for_each_band(all_stripes(plan_), kBytesToCompareAStripe, threads, is_band_intact);
}

std::vector<ParityFile::Stripe> ParityFile::examine(Band band, const Read& blob,
                                                    const std::vector<bool>& is_suspect) const {
  std::vector<Stripe> stripes = stripes_of(band);
  const auto compare_data = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
    Stripe& stripe = stripes[cell.column];
    stripe.lost[cell.row] = stripe.crcs ? !stripe.matches(cell.row, slice, crc) : slice == nullptr;
    return true;
  };
  Grid::of_blob(plan_, blob).read(band, compare_data, [&](Cell cell) {
    return is_suspect[cell.row * plan_.stripes + band[cell.column]];
  });

  const auto compare_parity = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
    Stripe& stripe = stripes[cell.column];
    stripe.usable[cell.row] = stripe.matches(plan_.data_slices + cell.row, slice, crc);
    return true;
  };
  Grid::of_parity(plan_, file_).read(band, compare_parity, [&](Cell cell) {
    return stripes[cell.column].lost.any();
  });
  return stripes;
}

// Gives the stripes that those slices are in.
std::vector<std::uint64_t> ParityFile::flag_slices(const Ranges& ranges,
                                                   std::vector<bool>& flags) const {
  std::vector<bool> is_touched(plan_.stripes);
  for (const ByteRange& range : ranges) {
    const std::uint64_t end = std::min(range.end(), plan_.blob_size);
    for (std::uint64_t at = range.offset; at < end; at += kSliceBytes - at % kSliceBytes) {
      flags[at / kSliceBytes] = true;
      is_touched[at / kSliceBytes % plan_.stripes] = true;
    }
  }
  std::vector<std::uint64_t> touched = all_stripes(plan_);
  std::erase_if(touched, [&](std::uint64_t stripe) { return !is_touched[stripe]; });
  return touched;
}

Damage ParityFile::locate(const Read& blob, const Threads& threads, const Ranges* suspect) const {
  std::vector<bool> is_suspect = slice_flags(plan_);
  const auto touched =
      flag_slices(suspect != nullptr ? *suspect : Ranges{{0, plan_.blob_size}}, is_suspect);
  std::mutex mutex;
  std::vector<bool> is_wrong = slice_flags(plan_);
  std::vector<bool> is_beyond = slice_flags(plan_);
  for_each_band(touched, kBytesToCompareAStripe, threads, [&](Band band) {
    const std::vector<Stripe> stripes = examine(band, blob, is_suspect);
    const std::scoped_lock lock(mutex);
    for (std::size_t column = 0; column < band.size(); ++column) {
      const Stripe& stripe = stripes[column];
      // Parity takes each stripe's last, so that what it leaves of a long hole is in one piece.
      std::size_t left = stripe.lost.count();
      for (const std::uint32_t row : first_of(stripe.lost, left)) {
        const std::uint64_t slice = row * plan_.stripes + band[column];
        is_wrong[slice] = true;
        is_beyond[slice] = left-- > stripe.usable.count();
      }
    }
    return true;
  });
  return {ranges_of_slices(plan_, is_wrong), ranges_of_slices(plan_, is_beyond)};
}

bool ParityFile::is_right(std::span<const std::byte> slice, std::uint64_t offset) const {
  const std::uint64_t number = offset / kSliceBytes;
  if (offset >= plan_.blob_size ||
      range_of_slice(plan_, number) != ByteRange{offset, slice.size()}) {
    return false;
  }
  const auto crcs = record_of(number % plan_.stripes);
  return !crcs || (*crcs)[number / plan_.stripes] == crc_of(slice);
}

bool ParityFile::rebuild_band(Band band, const std::vector<bool>& is_wrong, const ReedSolomon& code,
                              const Read& blob, const Write& repaired) const {
  const std::size_t rows = plan_.parity_slices;
  std::vector<Stripe> stripes = stripes_of(band);
  SliceBuffer all_sums(band.size() * rows);
  const auto sums = [&](std::size_t at) { return all_sums.slices().subspan(at * rows, rows); };
  const auto number = [&](Cell cell) { return cell.row * plan_.stripes + band[cell.column]; };

  const auto load = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
    if (stripes[cell.column].matches(plan_.data_slices + cell.row, slice, crc)) {
      stripes[cell.column].usable.set(cell.row);
      sums(cell.column)[cell.row] = *slice;
    }
    return true;
  };
  Grid::of_parity(plan_, file_).read(band, load);

  for (std::size_t column = 0; column < band.size(); ++column) {
    for (std::uint32_t row = 0; row < plan_.data_slices; ++row) {
      stripes[column].lost[row] = is_wrong[number({column, row})];
    }
  }
  // A slice that is wrong though nobody said so is one more unknown.
  const auto take_out = [&](Cell cell, const Slice* slice, std::uint32_t crc) {
    Stripe& stripe = stripes[cell.column];
    if (stripe.matches(cell.row, slice, crc)) {
      code.add(*slice, cell.row, sums(cell.column));
    } else {
      stripe.lost.set(cell.row);
    }
    return stripe.can_repair();
  };
  const auto is_intact = [&](Cell cell) { return !is_wrong[number(cell)]; };
  if (!std::ranges::all_of(stripes, &Stripe::can_repair) ||
      !Grid::of_blob(plan_, blob).read(band, take_out, is_intact)) {
    return false;
  }

  for (std::size_t column = 0; column < band.size(); ++column) {
    const Stripe& stripe = stripes[column];
    const auto lost = first_of(stripe.lost, rows);
    const auto usable = first_of(stripe.usable, lost.size());
    code.solve(lost, usable, sums(column));
    for (std::size_t i = 0; i < lost.size(); ++i) {
      const ByteRange range = range_of_slice(plan_, number({column, lost[i]}));
      const auto bytes = std::span(sums(column)[usable[i]].bytes).first(range.length);
      if (crc_of(bytes) != (*stripe.crcs)[lost[i]]) {
        return false;
      }
      if (!is_intact({column, lost[i]})) {
        repaired(bytes, range.offset);
      }
    }
  }
  return true;
}

bool ParityFile::rebuild(const Ranges& wrong, const Read& blob, const Write& repaired,
                         const Threads& threads) const {
  std::vector<bool> is_wrong = slice_flags(plan_);
  const auto touched = flag_slices(wrong, is_wrong);

  const ReedSolomon code(plan_);
  const std::size_t bytes_each = plan_.parity_slices * sizeof(Slice) + sizeof(Stripe);
  return for_each_band(touched, bytes_each, threads, [&](Band band) {
    return rebuild_band(band, is_wrong, code, blob, repaired);
  });
}

}  // namespace blobcheck::parity
