#include "engine/chain.h"

#include <algorithm>

#include "hash/sha256.h"
#include "platform/disk.h"

namespace blobcheck::engine {
namespace {

// At 4 MiB each, 256 GiB. A larger blob gets longer segments, so that memory stays bounded.
constexpr std::uint64_t kMostSegments = 1U << 16U;

std::uint64_t segments_in(std::uint64_t size, std::uint64_t stride) {
  return size == 0 ? 0 : (size - 1) / stride + 1;
}

}  // namespace

Chain::Chain(std::uint64_t size, std::uint64_t stride, std::vector<ChainValue> checkpoints)
    : size_(size),
      stride_(stride),
      checkpoints_(std::move(checkpoints)),
      links_(std::max<std::uint64_t>(1, segments_in(size, stride))),
      hashed_(links_.size()) {
  // A file that was cut short has more than it needs, and they still locate its damage.
  checkpoints_.resize(checkpoints_.size() + 1 >= links_.size() ? links_.size() - 1 : 0);
}

std::uint64_t Chain::stride_for(std::uint64_t size, std::uint64_t base) {
  std::uint64_t stride = base;
  while (segments_in(size, stride) > kMostSegments) {
    stride *= 2;
  }
  return stride;
}

ByteRange Chain::segment(std::size_t index) const {
  return {index * stride_, std::min(stride_, size_ - index * stride_)};
}

bool Chain::is_finished(std::size_t index) const {
  return hashed_[index] == segment(index).length;
}

bool Chain::resume(const FirstRead& earlier) {
  const bool ends_well = earlier.offset == size_ || earlier.offset % platform::kPageBytes == 0;
  if (earlier.offset > size_ || !ends_well ||
      earlier.links.size() != segments_in(earlier.offset, stride_)) {
    return false;
  }
  for (std::size_t i = 0; i < earlier.links.size(); ++i) {
    links_[i] = earlier.links[i];
    hashed_[i] = std::min(stride_, earlier.offset - i * stride_);
  }
  return true;
}

FirstRead Chain::so_far() const {
  FirstRead read;
  for (std::size_t i = 0; i < links_.size() && hashed_[i] && read.offset == i * stride_; ++i) {
    read.links.push_back(links_[i]);
    read.offset += *hashed_[i];
  }
  return read;
}

ChainValue Chain::value_at(std::uint64_t offset) {
  const std::size_t index = offset / stride_;
  if (offset % stride_ != 0) {
    return links_[index].to;
  }
  if (index == 0) {
    links_[index].from = hash::kInitialChain;
  } else {
    links_[index].from = has_checkpoints() ? checkpoints_[index - 1] : links_[index - 1].to;
  }
  return links_[index].from;
}

void Chain::reach(ByteRange chunk, const ChainValue& value) {
  const std::size_t index = chunk.offset / stride_;
  links_[index].to = value;
  hashed_[index] = chunk.end() - index * stride_;
}

bool Chain::is_complete() const {
  for (std::size_t i = 0; i < links_.size(); ++i) {
    if (!is_finished(i)) {
      return false;
    }
  }
  return !links_.empty();
}

std::optional<Digest> Chain::digest() const {
  if (!is_complete()) {
    return std::nullopt;
  }
  ChainValue value = hash::kInitialChain;
  for (const SegmentHash& link : links_) {
    if (link.from != value) {
      return std::nullopt;
    }
    value = link.to;
  }
  return Digest::from_chain(value);
}

bool Chain::proves(const Digest& expected) const {
  return digest() == expected;
}

Ranges Chain::bad_segments(const Digest& expected) const {
  Ranges bad;
  for (std::size_t i = 0; has_checkpoints() && i < links_.size(); ++i) {
    const bool holds = i < checkpoints_.size() ? links_[i].to == checkpoints_[i]
                                               : Digest::from_chain(links_[i].to) == expected;
    if (is_finished(i) && !holds) {
      bad.push_back(segment(i));
    }
  }
  return bad;
}

// It asks the links and not the checkpoints, which need not be those that an earlier run had.
ByteRange Chain::unproven_span(const Digest& expected) const {
  std::size_t first = 0;
  while (first + 1 < links_.size() && links_[first].to == links_[first + 1].from) {
    ++first;
  }
  std::size_t last = links_.size() - 1;
  if (Digest::from_chain(links_[last].to) == expected) {
    do {
      --last;
    } while (last > first && links_[last].to == links_[last + 1].from);
  }
  return {segment(first).offset, segment(last).end() - segment(first).offset};
}

std::vector<ChainValue> Chain::starts() const {
  std::vector<ChainValue> values;
  for (std::size_t i = 1; i < links_.size(); ++i) {
    values.push_back(links_[i].from);
  }
  return values;
}

}  // namespace blobcheck::engine
