#include "verify/feed.h"

#include <algorithm>

namespace blobcheck::verify {

Feed::Feed(Supply& supply)
    : supply_(supply), slots_(std::max<std::size_t>(1, supply.layout.reads_ahead)) {}

void Feed::start(io::Reader& reader, ByteRange range) {
  stop();
  reader_ = &reader;
  next_offset_ = range.offset;
  end_ = range.end();
  is_ahead_ = false;
  // The kernel reads ahead for nobody who bypasses its cache.
  if (reader.is_direct() || supply_.layout.sequential) {
    read_ahead();
  }
}

void Feed::read_ahead() {
  const Layout& layout = supply_.layout;
  is_ahead_ |= layout.reads_ahead > 0 && end_ - next_offset_ > layout.ahead_chunk_bytes;
}

void Feed::stop() {
  for (Slot& slot : slots_) {
    if (slot.filled.valid()) {
      slot.filled.wait();
      slot.filled = {};
    }
  }
  started_ = handed_out_ = 0;
}

bool Feed::assign(Slot& slot, std::size_t chunk_bytes) {
  const std::size_t bytes = std::min(chunk_bytes - next_offset_ % chunk_bytes, end_ - next_offset_);
  if (!supply_.context.pace.admit(bytes)) {
    return false;
  }
  slot.bytes = {slot.buffer.with_room_for(bytes), bytes};
  next_offset_ += bytes;
  return true;
}

void Feed::fill(const Slot& slot, std::uint64_t offset) {
  const std::size_t count = reader_->read(slot.bytes.data(), slot.bytes.size(), offset);
  supply_.bytes_read.fetch_add(count, std::memory_order_relaxed);
  supply_.context.meter.advance(count);
  if (count < slot.bytes.size()) {
    throw FileChanged();
  }
}

std::span<const std::byte> Feed::next() {
  if (is_ahead_) {
    return next_from_helpers();
  }
  const std::uint64_t offset = next_offset_;
  if (!assign(slots_.front(), supply_.layout.chunk_bytes)) {
    return {};
  }
  fill(slots_.front(), offset);
  return slots_.front().bytes;
}

std::span<const std::byte> Feed::next_from_helpers() {
  while (started_ - handed_out_ < slots_.size() && next_offset_ < end_) {
    Slot& slot = slots_[started_ % slots_.size()];
    const std::uint64_t offset = next_offset_;
    if (!assign(slot, supply_.layout.ahead_chunk_bytes)) {
      break;
    }
    slot.filled = supply_.readers.start([this, &slot, offset] { fill(slot, offset); });
    ++started_;
  }
  if (started_ == handed_out_) {
    return {};
  }
  Slot& slot = slots_[handed_out_++ % slots_.size()];
  slot.filled.get();
  return slot.bytes;
}

}  // namespace blobcheck::verify
