#include "repair/model_damage.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/units.h"
#include "base/zeros.h"
#include "engine/zeros.h"
#include "formats/content_scan.h"
#include "formats/cursor.h"
#include "formats/placeholders.h"

namespace blobcheck::repair {
namespace {

using Shape = formats::Structure::Shape;

// Random bytes show a NaN only here and there.
constexpr std::uint64_t kMarginOfNans = 256 * kKiB;
// Smaller tensors cost little to fetch, even if their zeros are their own.
constexpr std::uint64_t kLargeTensorBytes = kMiB;
constexpr std::uint64_t kUsualHeaderBytes = kMiB;
constexpr std::size_t kComparedSectorBytes = 512;
constexpr std::uint64_t kLargestStrayBlock = 128 * kKiB;

// As if the file had been cut or padded with zeros to `size`.
formats::Bytes bytes_at_size(const platform::File& file, std::uint64_t size) {
  return {size, [&file](std::span<std::byte> buffer, std::uint64_t offset) {
            std::ranges::fill(buffer.subspan(file.read(buffer, offset)), std::byte{0});
          }};
}

Ranges all_of_these(Ranges some, const Ranges& more) {
  some.insert(some.end(), more.begin(), more.end());
  return joined(std::move(some));
}

Ranges widened(Ranges ranges, std::uint64_t margin, std::uint64_t size) {
  for (ByteRange& range : ranges) {
    const std::uint64_t start = range.offset - std::min(range.offset, margin);
    range = {start, std::min(size, range.end() + margin) - start};
  }
  return joined(std::move(ranges));
}

// The tensors that are all zeros in this run, as far as whole blocks show that.
std::span<const Tensor> tensors_within(const Tensors& tensors, ByteRange run) {
  const std::uint64_t slack = engine::kZeroBlockBytes;
  const auto first = std::ranges::lower_bound(tensors, run.offset - std::min(run.offset, slack), {},
                                              &Tensor::begin);
  return {first,
          std::ranges::upper_bound(first, tensors.end(), run.end() + slack, {}, &Tensor::end)};
}

// Zeros that the model was probably saved with, such as half the tensors of a new LoRA. A run that
// begins and ends with tensors is all its own. Of any other, only large tensors at its ends are.
Ranges zero_tensors_in(const Ranges& zeros, const Tensors& tensors) {
  Ranges own;
  for (const ByteRange& run : zeros) {
    const std::span<const Tensor> inside = tensors_within(tensors, run);
    if (inside.empty()) {
      continue;
    }
    const bool is_at_start = inside.front().begin <= run.offset;
    const bool is_at_end = inside.back().end >= run.end();
    const auto add_if_large = [&](const Tensor& tensor) {
      if (tensor.end - tensor.begin <= kLargeTensorBytes) {
        return false;
      }
      own.push_back({tensor.begin, tensor.end - tensor.begin});
      return true;
    };
    if (is_at_start && is_at_end) {
      own.push_back(run);
      continue;
    }
    for (std::size_t i = 0; is_at_start && i < inside.size() && add_if_large(inside[i]);) {
      ++i;
    }
    for (std::size_t i = inside.size(); is_at_end && i > 0 && add_if_large(inside[i - 1]);) {
      --i;
    }
  }
  return joined(std::move(own));
}

// Each round has the margins of any patch, and nothing that an earlier one had.
class Rounds {
 public:
  Rounds(ByteRange missing_tail, std::uint64_t size) : tail_(missing_tail), size_(size) {}

  void add(const Ranges& suspect) {
    Ranges round = without(plan_patch({suspect, {}, tail_}, {}, size_), planned_);
    if (!round.empty()) {
      planned_ = all_of_these(std::move(planned_), round);
      rounds_.push_back(std::move(round));
    }
  }
  std::vector<Ranges> take() { return std::move(rounds_); }

 private:
  ByteRange tail_;
  std::uint64_t size_;
  Ranges planned_;
  std::vector<Ranges> rounds_;
};

std::vector<Ranges> rounds_for_content(const formats::ContentFaults& faults,
                                       const TensorLayout& layout, const DamageScan& found,
                                       std::uint64_t size) {
  Ranges failed;
  for (const ChecksummedRange& member : faults.failed_checksums) {
    failed.push_back(member.range);
  }
  Ranges checksummed;
  for (const ChecksummedRange& member : layout.checksums) {
    checksummed.push_back(member.range);
  }
  const Ranges zeros = without(found.zeros, without(checksummed, failed));
  const Ranges odd_zeros = without(zeros, zero_tensors_in(zeros, layout.tensors));
  Ranges likeliest = all_of_these(common(odd_zeros, all_of_these(faults.holes, failed)),
                                  widened(faults.nans, kMarginOfNans, size));
  // A member may be most of the file, so the damage that shows in it is tried first.
  Ranges unexplained;
  for (const ByteRange& member : failed) {
    if (!overlaps(likeliest, member)) {
      unexplained.push_back(member);
    }
  }
  Rounds rounds(found.missing_tail, size);
  rounds.add(all_of_these(std::move(likeliest), unexplained));
  rounds.add(all_of_these(odd_zeros, failed));
  rounds.add(zeros);
  return rounds.take();
}

// Without a header, nothing says which zeros are the model's own. A zip has its own at the end.
std::vector<Ranges> rounds_for_header(ModelFormat format, const DamageScan& found,
                                      std::uint64_t size) {
  const ByteRange header{format == ModelFormat::archive ? size - kUsualHeaderBytes : 0,
                         kUsualHeaderBytes};
  Ranges first{header};
  for (const ByteRange& run : found.zeros) {
    if (run.offset == 0 || overlaps({header}, run)) {
      first.push_back(run);
    }
  }
  Rounds rounds(found.missing_tail, size);
  rounds.add(joined(std::move(first)));
  rounds.add(found.zeros);
  return rounds.take();
}

// Adds the sectors that differ. Zeros are lost data, and never somebody's training.
void note_differences(Ranges& differences, std::span<const std::byte> local,
                      std::span<const std::byte> published, std::uint64_t offset) {
  for (std::size_t at = 0; at < local.size(); at += kComparedSectorBytes) {
    const auto sector = local.subspan(at, std::min(kComparedSectorBytes, local.size() - at));
    const bool is_same = at + sector.size() <= published.size() &&
                         std::ranges::equal(sector, published.subspan(at, sector.size()));
    if (is_same || is_all_zero(sector)) {
      continue;
    }
    if (!differences.empty() && differences.back().end() == offset + at) {
      differences.back().length += sector.size();
    } else {
      differences.push_back({offset + at, sector.size()});
    }
  }
}

// A bad block may cover a small tensor too, but does not stop where that does.
bool fills_whole_tensors(const Ranges& differences, const TensorLayout& layout,
                         std::uint64_t size) {
  Ranges parts;
  for (const Tensor& tensor : layout.tensors) {
    parts.push_back({tensor.begin, tensor.end - tensor.begin});
  }
  for (std::size_t i = 0; layout.tensors.empty() && i < layout.checksums.size(); ++i) {
    parts.push_back(layout.checksums[i].range);
  }
  Ranges rewritten;
  for (const ByteRange& part : parts) {
    std::uint64_t changed = 0;
    for (auto one = std::ranges::upper_bound(differences, part.offset, {}, &ByteRange::end);
         one != differences.end() && one->offset < part.end(); ++one) {
      changed += std::min(one->end(), part.end()) - std::max(one->offset, part.offset);
    }
    if (changed > part.length / 2) {
      rewritten.push_back(part);
    }
  }
  const std::uint64_t inside = total_length(common(differences, rewritten));
  const Ranges outside =
      without(common(differences, parts), widened(rewritten, kComparedSectorBytes, size));
  return inside > kLargestStrayBlock || (inside > platform::kPageBytes && outside.empty());
}

}  // namespace

std::vector<Ranges> plan_rounds_for_model(const platform::File& damaged, ModelFormat format,
                                          const DamageScan& found, std::uint64_t size,
                                          engine::Engine& engine) {
  if (!found.unreadable.empty()) {
    return {};
  }
  const formats::Bytes bytes = bytes_at_size(damaged, size);
  TensorLayout layout;
  const Shape shape = formats::examine(bytes, format, {}, &layout).shape;
  if (layout.tensors.empty() && layout.checksums.empty()) {
    const bool lacks_header = shape == Shape::zero_header || shape == Shape::malformed;
    if (lacks_header && size > 8 * kUsualHeaderBytes && !found.zeros.empty()) {
      return rounds_for_header(format, found, size);
    }
    return {};
  }
  formats::ContentScan scan(std::move(layout));
  scan_for_damage(damaged, size, engine,
                  [&](auto chunk, std::uint64_t offset) { scan.take(chunk, offset); });
  return rounds_for_content(scan.finish(bytes), scan.layout(), found, size);
}

bool may_never_have_matched(const PlainFile& file) {
  return file.source == PlainFile::Source::publisher ||
         (file.recorded.empty() && (file.source == PlainFile::Source::sidecar || file.provenance));
}

bool looks_like_another_version(const platform::File& local, ModelFormat format,
                                platform::Reader& published, engine::Engine& engine,
                                bool minds_header) {
  const std::uint64_t size = local.info().size();
  const formats::Bytes bytes = bytes_at_size(local, size);
  TensorLayout layout;
  const Shape shape = formats::examine(bytes, format, {}, &layout).shape;
  if (shape != Shape::intact && shape != Shape::unknown && shape != Shape::no_model) {
    return false;
  }
  const std::uint64_t header_bytes = layout.tensors.empty() ? 0 : layout.tensors.front().begin;
  bool has_other_data = false;
  formats::ContentScan scan(std::move(layout));
  platform::PageBuffer buffer;
  Ranges differences;
  const auto compare = [&](std::span<const std::byte> chunk, std::uint64_t offset) {
    scan.take(chunk, offset);
    std::byte* const memory = buffer.with_room_for(chunk.size());
    const bool is_past_end = offset >= published.info().size();
    const std::size_t count = is_past_end ? 0 : published.read(memory, chunk.size(), offset);
    note_differences(differences, chunk, {memory, count}, offset);
    const std::size_t start =
        std::min<std::uint64_t>(count, header_bytes - std::min(header_bytes, offset));
    has_other_data = has_other_data || count != chunk.size() ||
                     !std::equal(memory + start, memory + count, chunk.subspan(start).begin());
  };
  if (!scan_for_damage(local, size, engine, compare).unreadable.empty()) {
    return false;
  }
  // Another model is somebody's even if it has faults, or tensors that we cannot list.
  const bool is_mostly_other =
      total_length(differences) > size / 2 && !formats::is_text(formats::bytes_at(bytes, 0, kKiB));
  const bool has_only_other_header =
      minds_header && !has_other_data && !differences.empty() && size == published.info().size();
  return is_mostly_other || has_only_other_header ||
         (scan.finish(bytes).empty() && fills_whole_tensors(differences, scan.layout(), size));
}

}  // namespace blobcheck::repair
