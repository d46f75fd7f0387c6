// Tells a hole from the zeros that intact models have: a new LoRA's tensors, an embedding's
// padding, a pruned matrix, a mask.
//
// A program zeroes whole rows, or the same columns of every row. A lost write knows nothing of
// rows, so it begins or ends in the middle of one whose neighbours are full of weights. One such
// edge makes the run a hole, unless the row before or after has the same edge.
#include "formats/zero_runs.h"

#include <algorithm>

#include "formats/cursor.h"

namespace blobcheck::formats {
namespace {

// The weight beside a zero row may have this many zero bytes by chance.
constexpr std::uint64_t kChanceZeros = 8;
constexpr std::uint64_t kSectorBytes = 512;

enum class Side : std::uint8_t { start, end };

const Tensor* tensor_holding(const Tensors& tensors, std::uint64_t offset) {
  const auto found = std::ranges::upper_bound(tensors, offset, {}, &Tensor::end);
  return found != tensors.end() && found->begin <= offset ? &*found : nullptr;
}

std::uint64_t longest_zero_run(std::string_view bytes) {
  std::uint64_t longest = 0;
  std::uint64_t current = 0;
  for (const char byte : bytes) {
    current = byte == '\0' ? current + 1 : 0;
    longest = std::max(longest, current);
  }
  return longest;
}

// A mask has only zeros, `true`, infinities and the lowest float, and a few numbers among zeros, as
// in a one-hot row, show nothing either.
bool could_be_weights(std::string_view bytes) {
  constexpr std::string_view kBytesOfMasks("\x00\x01\x7B\x7C\x7F\x80\xFB\xFC\xFF", 9);
  constexpr std::ptrdiff_t kFewestBytesOfWeights = 32;
  return std::ranges::count_if(bytes, [&](char byte) {
           return kBytesOfMasks.find(byte) == std::string_view::npos;
         }) >= kFewestBytesOfWeights;
}

// One edge of a run, in a tensor that has a byte that is not zero just outside the run.
struct RunEdge {
  const Tensor& tensor;
  ByteRange run;
  Side side;

  [[nodiscard]] std::uint64_t offset() const {
    return side == Side::start ? run.offset : run.end();
  }

  [[nodiscard]] std::uint64_t zeros_in_tensor() const {
    return std::min(run.end(), tensor.end) - std::max(run.offset, tensor.begin);
  }

  [[nodiscard]] std::uint64_t zeros_in_row() const {
    const std::uint64_t row = tensor.row_bytes;
    if (row == 0) {
      return zeros_in_tensor();
    }
    const std::uint64_t column = (offset() - tensor.begin) % row;
    return std::min(zeros_in_tensor(), side == Side::start ? (row - column) % row : column);
  }

  // At a boundary of the disk's sectors that is not a round number within the tensor too.
  [[nodiscard]] bool follows_sectors() const {
    const std::uint64_t past = offset() % kSectorBytes;
    return (side == Side::start ? (kSectorBytes - past) % kSectorBytes : past) <= 2 &&
           tensor.begin % kSectorBytes != 0;
  }

  [[nodiscard]] ByteRange neighbouring_rows() const {
    const std::uint64_t wanted =
        std::clamp<std::uint64_t>(2ULL * tensor.row_bytes, kZeroPageBytes, 2 * kShortestHole);
    if (side == Side::end) {
      return {offset(), std::min(wanted, tensor.end - offset())};
    }
    const std::uint64_t length = std::min(wanted, offset() - tensor.begin);
    return {offset() - length, length};
  }

  // Whether zeros begin or end at `other` too, which is in the same column of another row.
  [[nodiscard]] bool recurs_at(const Bytes& file, std::uint64_t other) const {
    const std::uint64_t length = std::min(zeros_in_row(), kZeroPageBytes);
    if (other < tensor.begin + length || other + length > tensor.end) {
      return false;
    }
    const bool is_zero_before = is_all_zeros(bytes_at(file, other - length, length));
    const bool is_zero_after = is_all_zeros(bytes_at(file, other, length));
    return is_zero_before != is_zero_after && is_zero_after == (side == Side::start);
  }

  [[nodiscard]] bool is_abrupt(const Bytes& file) const {
    const std::uint64_t zeros = zeros_in_row();
    // A vector may be partly zero, as a bias of queries, keys and values is.
    const bool rows_say_little =
        tensor.row_bytes == 0 || (zeros == zeros_in_tensor() && zeros < kShortestHole / 2);
    if (zeros <= kChanceZeros || (rows_say_little && !follows_sectors())) {
      return false;
    }
    const ByteRange rows = neighbouring_rows();
    const std::string neighbours = bytes_at(file, rows.offset, rows.length);
    const std::uint64_t row = tensor.row_bytes;
    // The first row has no neighbour before it, and a long row's lie too far away.
    if (row > 0 &&
        (recurs_at(file, offset() + row) || (offset() > row && recurs_at(file, offset() - row)))) {
      return false;
    }
    return zeros > 4 * longest_zero_run(neighbours) && could_be_weights(neighbours);
  }
};

ByteRange exact_run(const Bytes& file, ByteRange pages) {
  const std::uint64_t earlier = std::min(pages.offset, kZeroPageBytes);
  const std::string before = bytes_at(file, pages.offset - earlier, earlier);
  const std::string after = bytes_at(file, pages.end(), kZeroPageBytes);
  const std::uint64_t leading = before.size() - (before.find_last_not_of('\0') + 1);
  return {pages.offset - leading,
          leading + pages.length + std::min(after.find_first_not_of('\0'), after.size())};
}

}  // namespace

bool follows_rows(const Bytes& file, const Tensors& tensors, ByteRange pages) {
  const ByteRange run = exact_run(file, pages);
  const auto is_between_rows = [&](Side side) {
    const Tensor* const tensor =
        tensor_holding(tensors, side == Side::start ? run.offset - 1 : run.end());
    return tensor == nullptr || RunEdge{*tensor, run, side}.zeros_in_row() <= kChanceZeros;
  };
  return tensor_holding(tensors, pages.offset) != nullptr && is_between_rows(Side::start) &&
         is_between_rows(Side::end);
}

std::optional<ByteRange> as_hole(const Bytes& file, const Tensors& tensors, ByteRange pages) {
  const ByteRange run = exact_run(file, pages);
  if (run.length < kShortestHole) {
    return std::nullopt;
  }

  bool is_hole = false;
  std::uint64_t begin = run.offset;
  std::uint64_t end = run.end();
  for (const Side side : {Side::start, Side::end}) {
    const Tensor* const tensor = tensor_holding(tensors, side == Side::start ? begin - 1 : end);
    if (tensor == nullptr) {
      continue;
    }
    const RunEdge edge{*tensor, run, side};
    is_hole = is_hole || edge.is_abrupt(file);
    // Or an intact neighbour would be named for a byte that happens to be zero.
    const std::uint64_t chance =
        edge.zeros_in_tensor() <= kChanceZeros ? edge.zeros_in_tensor() : 0;
    begin += side == Side::start ? chance : 0;
    end -= side == Side::end ? chance : 0;
  }
  return is_hole ? std::optional(ByteRange{begin, end - begin}) : std::nullopt;
}

}  // namespace blobcheck::formats
