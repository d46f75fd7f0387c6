// Damage is local: a bit, a block, a missing tail. Another model differs nearly everywhere, and a
// partial fine-tune all through some tensors. So there are three rounds of samples: a few across
// the file, which dismiss most other models; one in each of many tensors; and both ends of a tensor
// whose sample differed. Zeros prove nothing either way, and nor does a header, which a fine-tune
// keeps.
#include "origin/sampling.h"

#include <algorithm>
#include <numeric>

#include "base/units.h"
#include "formats/cursor.h"

namespace blobcheck::origin {
namespace {

constexpr std::uint64_t kSampleBytes = 4 * kKiB;
constexpr std::uint64_t kSpreadSamples = 8;
constexpr std::uint64_t kTensorSamples = 48;

class Sampler {
 public:
  Sampler(const formats::Bytes& local, const Tensors& tensors, const Ranges& faults,
          const PublishedBytes& published)
      : local_(local), tensors_(tensors), faults_(faults), published_(published) {}

  Likeness compare() && {
    if (end_ == 0) {
      return {};
    }
    const ByteRange start{0, std::min({kSampleBytes, end_, begin_ > 0 ? begin_ : end_})};
    result_.has_same_start = wrong_bytes(start, published_.fetch({start}).at(0)) == 0;
    if (begin_ >= end_) {
      return result_;
    }
    vote(spread(kSpreadSamples));
    if (result_.differing > 3 * result_.agreeing) {
      return result_;
    }
    vote(tensors_.empty() ? spread(3 * kSpreadSamples) : middles_of_tensors());
    look_for_rewritten_tensors();
    return result_;
  }

 private:
  [[nodiscard]] static ByteRange sample_of(std::uint64_t begin, std::uint64_t end,
                                           std::uint64_t step, std::uint64_t steps) {
    const std::uint64_t length = std::min(kSampleBytes, end - begin);
    const std::uint64_t room = end - begin - length;
    return {begin + room / steps * step + room % steps * step / steps, length};
  }

  [[nodiscard]] Ranges spread(std::uint64_t count) const {
    Ranges samples;
    for (std::uint64_t i = 0; i < count; ++i) {
      samples.push_back(sample_of(begin_, end_, i, count - 1));
    }
    samples.erase(std::unique(samples.begin(), samples.end()), samples.end());
    return samples;
  }

  [[nodiscard]] Ranges middles_of_tensors() const {
    Ranges samples;
    const std::uint64_t count = std::min<std::uint64_t>(kTensorSamples, tensors_.size());
    for (std::uint64_t i = 0; i < count; ++i) {
      const Tensor& tensor = tensors_[count == 1 ? 0 : i * (tensors_.size() - 1) / (count - 1)];
      if (tensor.end <= end_) {
        samples.push_back(sample_of(tensor.begin, tensor.end, 1, 2));
      }
    }
    return samples;
  }

  // After a download that restarted or skipped ahead, the rest is in place counted from the end.
  [[nodiscard]] std::uint64_t wrong_bytes(ByteRange range, const std::string& theirs) const {
    const auto wrong_at = [&](std::uint64_t offset) {
      std::string ours = formats::bytes_at(local_, offset, range.length);
      ours.resize(theirs.size());
      return std::inner_product(ours.begin(), ours.end(), theirs.begin(), std::uint64_t{0},
                                std::plus(), std::not_equal_to());
    };
    const std::uint64_t wrong = wrong_at(range.offset);
    const bool may_be_shifted = wrong > 0 && local_.size != published_.size &&
                                range.offset + local_.size >= published_.size;
    return may_be_shifted ? std::min(wrong, wrong_at(range.offset + local_.size - published_.size))
                          : wrong;
  }

  // Training changes at least the low byte of many weights.
  [[nodiscard]] static bool is_rewritten(std::uint64_t wrong, ByteRange range) {
    return wrong > std::max<std::uint64_t>(4, range.length / 50);
  }

  [[nodiscard]] bool has_zeros(ByteRange range) const {
    constexpr std::size_t kSector = 512;
    return formats::bytes_at(local_, range.offset, range.length)
               .find(std::string(std::min<std::uint64_t>(kSector, range.length), '\0')) !=
           std::string::npos;
  }

  void vote(Ranges samples) {
    std::erase_if(samples, [&](ByteRange range) { return has_zeros(range); });
    const std::vector<std::string> theirs = published_.fetch(samples);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      // A few wrong bytes are what we are looking for, and in a small file every sample has them.
      if (!is_rewritten(wrong_bytes(samples[i], theirs[i]), samples[i])) {
        ++result_.agreeing;
        continue;
      }
      ++result_.differing;
      const auto tensor = std::ranges::upper_bound(tensors_, samples[i].offset, {}, &Tensor::end);
      if (tensor != tensors_.end() && tensor->begin <= samples[i].offset && tensor->end <= end_ &&
          !overlaps(faults_, {tensor->begin, tensor->end - tensor->begin})) {
        changed_.push_back(&*tensor);
      }
    }
  }

  void look_for_rewritten_tensors() {
    constexpr std::size_t kMostLookedAt = 4;
    Ranges ends;
    for (const Tensor* const tensor :
         std::span(changed_).first(std::min(kMostLookedAt, changed_.size()))) {
      ends.push_back(sample_of(tensor->begin, tensor->end, 0, 1));
      ends.push_back(sample_of(tensor->begin, tensor->end, 1, 1));
    }
    const std::vector<std::string> theirs = published_.fetch(ends);
    for (std::size_t i = 0; i < ends.size(); i += 2) {
      // Random bytes among floats would have shown as NaN.
      const Encoding encoding = changed_[i / 2]->encoding;
      const bool has_valid_floats = encoding.type != FloatType::none && encoding.block_bytes == 0;
      result_.has_other_weights |=
          has_valid_floats || (is_rewritten(wrong_bytes(ends[i], theirs[i]), ends[i]) &&
                               is_rewritten(wrong_bytes(ends[i + 1], theirs[i + 1]), ends[i + 1]));
    }
  }

  const formats::Bytes& local_;
  const Tensors& tensors_;
  const Ranges& faults_;
  const PublishedBytes& published_;
  const std::uint64_t begin_ = tensors_.empty() ? 0 : tensors_.front().begin;
  const std::uint64_t end_ = std::min(local_.size, published_.size);
  std::vector<const Tensor*> changed_;
  Likeness result_;
};

}  // namespace

Likeness compare_samples(const formats::Bytes& local, const Tensors& tensors, const Ranges& faults,
                         const PublishedBytes& published) {
  return Sampler(local, tensors, faults, published).compare();
}

}  // namespace blobcheck::origin
