#include "verify/feed.h"

#include <algorithm>

namespace blobcheck::verify {

Feed::Feed(Supply& supply)
    : supply_(supply), slots_(std::max<std::size_t>(1, supply.layout.reads_ahead)) {}

void Feed::start(io::Reader& reader, ByteRange range, bool may_map) {
  stop();
  reader_ = &reader;
  next_offset_ = range.offset;
  end_ = range.end();
  may_map_ = may_map && !reader.is_direct() && !supply_.layout.sequential;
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
    slot.mapping.reset();
  }
  own_mapping_.reset();
  started_ = handed_out_ = 0;
  last_mapping_ = nullptr;
}

ByteRange Feed::next_range(std::size_t chunk_bytes) const {
  return {next_offset_, std::min(chunk_bytes - next_offset_ % chunk_bytes, end_ - next_offset_)};
}

void Feed::count(std::uint64_t bytes) {
  supply_.bytes_read.fetch_add(bytes, std::memory_order_relaxed);
  supply_.context.meter.advance(bytes);
}

void Feed::fill(Slot& slot, ByteRange range, bool tries_mapping) {
  slot.mapping.reset();
  if (tries_mapping && (slot.mapping = reader_->map(range))) {
    slot.bytes = slot.mapping->bytes();
  } else {
    std::byte* const buffer = slot.buffer.with_room_for(range.length);
    slot.bytes = {buffer, reader_->read(buffer, range.length, range.offset)};
  }
  count(slot.bytes.size());
  if (slot.bytes.size() < range.length) {
    throw FileChanged();
  }
}

void Feed::vouch_for_last() const {
  if (last_mapping_ != nullptr && last_mapping_->was_lost()) {
    throw FileChanged();
  }
}

std::span<const std::byte> Feed::next() {
  last_mapping_ = nullptr;
  own_mapping_.reset();
  if (is_ahead_) {
    return next_from_helpers();
  }
  const Layout& layout = supply_.layout;
  if (may_map_ && next_offset_ % layout.mapped_chunk_bytes == 0) {
    own_mapping_ = reader_->map(next_range(layout.mapped_chunk_bytes));
  }
  const ByteRange range = next_range(own_mapping_ ? layout.mapped_chunk_bytes : layout.chunk_bytes);
  if (!supply_.context.pace.admit(range.length)) {
    return {};
  }
  next_offset_ = range.end();
  if (own_mapping_) {
    count(range.length);
    last_mapping_ = own_mapping_.get();
    return own_mapping_->bytes();
  }
  fill(slots_.front(), range, false);
  return slots_.front().bytes;
}

std::span<const std::byte> Feed::next_from_helpers() {
  while (started_ - handed_out_ < slots_.size() && next_offset_ < end_) {
    const ByteRange range = next_range(supply_.layout.ahead_chunk_bytes);
    if (!supply_.context.pace.admit(range.length)) {
      break;
    }
    next_offset_ = range.end();
    Slot& slot = slots_[started_++ % slots_.size()];
    slot.filled = supply_.readers.start([this, &slot, range] { fill(slot, range, may_map_); });
  }
  if (started_ == handed_out_) {
    return {};
  }
  Slot& slot = slots_[handed_out_++ % slots_.size()];
  slot.filled.get();
  last_mapping_ = slot.mapping.get();
  return slot.bytes;
}

}  // namespace blobcheck::verify
