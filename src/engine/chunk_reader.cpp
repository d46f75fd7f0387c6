#include "engine/chunk_reader.h"

#include <algorithm>

namespace blobcheck::engine {

ChunkReader::ChunkReader(ReadPass& pass)
    : pass_(pass), slots_(std::max<std::size_t>(1, pass.plan.reads_ahead)) {}

void ChunkReader::start(platform::Reader& reader, ByteRange range, std::size_t mapped_chunk_bytes) {
  stop();
  reader_ = &reader;
  next_offset_ = range.offset;
  end_ = range.end();
  chunk_bytes_ = pass_.plan.chunk_bytes;
  mapped_chunk_bytes_ = reader.is_direct() || pass_.plan.sequential ? 0 : mapped_chunk_bytes;
  is_ahead_ = false;
  // The kernel reads ahead for nobody who bypasses its cache.
  if (reader.is_direct() || pass_.plan.sequential) {
    read_ahead();
  }
}

bool ChunkReader::start_wide(platform::Reader& reader, ByteRange range) {
  // One byte speaks for its neighbours. A wrong guess only costs time.
  if (range.length == 0 || !reader.is_cached_at(range.end() - 1)) {
    return false;
  }
  start(reader, range);
  chunk_bytes_ = pass_.plan.wide_chunk_bytes;
  return true;
}

void ChunkReader::read_ahead() {
  const ReadPlan& plan = pass_.plan;
  is_ahead_ |= plan.reads_ahead > 0 && end_ - next_offset_ > plan.ahead_chunk_bytes;
}

void ChunkReader::stop() {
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

ByteRange ChunkReader::next_range(std::size_t chunk_bytes) const {
  return {next_offset_, std::min(chunk_bytes - next_offset_ % chunk_bytes, end_ - next_offset_)};
}

void ChunkReader::count(std::uint64_t bytes) {
  pass_.bytes_read.fetch_add(bytes, std::memory_order_relaxed);
  pass_.context.meter.advance(bytes);
}

void ChunkReader::fill(Slot& slot, ByteRange range, bool tries_mapping) {
  slot.mapping.reset();
  if (tries_mapping && (slot.mapping = reader_->map(range))) {
    slot.mapping->prepare();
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

void ChunkReader::require_last_mapping(std::uint64_t offset) const {
  if (last_mapping_ != nullptr && last_mapping_->was_lost()) {
    // A bad sector loses a mapping too, and only a read reports that.
    const std::size_t length = last_mapping_->bytes().size();
    platform::PageBuffer buffer;
    reader_->read(buffer.with_room_for(length), length, offset);
    throw FileChanged();
  }
}

std::span<const std::byte> ChunkReader::next() {
  last_mapping_ = nullptr;
  own_mapping_.reset();
  if (is_ahead_) {
    return next_read_ahead();
  }
  if (mapped_chunk_bytes_ != 0 && next_offset_ % mapped_chunk_bytes_ == 0) {
    own_mapping_ = reader_->map(next_range(mapped_chunk_bytes_));
  }
  const ByteRange range = next_range(own_mapping_ ? mapped_chunk_bytes_ : chunk_bytes_);
  if (!pass_.context.rate.admit(range.length, pass_.context.stop)) {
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

void ChunkReader::start_read_ahead(ByteRange range) {
  std::shared_future<void> earlier;
  if (pass_.plan.reads_in_order && started_ > 0) {
    earlier = slots_[(started_ - 1) % slots_.size()].filled;
  }
  Slot& slot = slots_[started_++ % slots_.size()];
  slot.filled = pass_.context.pool.start_or_run([this, &slot, range, earlier] {
    if (earlier.valid()) {
      earlier.wait();
    }
    fill(slot, range, mapped_chunk_bytes_ != 0);
  });
}

std::span<const std::byte> ChunkReader::next_read_ahead() {
  while (started_ - handed_out_ < slots_.size() && next_offset_ < end_) {
    const ByteRange range = next_range(pass_.plan.ahead_chunk_bytes);
    if (!pass_.context.rate.admit(range.length, pass_.context.stop)) {
      break;
    }
    next_offset_ = range.end();
    start_read_ahead(range);
  }
  if (started_ == handed_out_) {
    return {};
  }
  Slot& slot = slots_[handed_out_++ % slots_.size()];
  slot.filled.get();
  last_mapping_ = slot.mapping.get();
  return slot.bytes;
}

}  // namespace blobcheck::engine
