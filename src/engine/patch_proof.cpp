#include "engine/patch_proof.h"

#include <algorithm>

#include "domain/failure.h"
#include "hash/sha256.h"

namespace blobcheck::engine {
namespace {

constexpr std::uint64_t kProofPieceBytes = kMiB;

// False if the file ends early.
bool hash_segment(ChainValue& value, ByteRange segment, std::uint64_t size,
                  platform::Reader& reader, Engine& engine) {
  platform::PageBuffer buffer;
  for (std::uint64_t at = segment.offset; at < segment.end(); at += kProofPieceBytes) {
    const std::uint64_t length = std::min(kProofPieceBytes, segment.end() - at);
    if (!engine.context().rate.admit(length, engine.context().stop)) {
      throw Stopped();
    }
    const std::span bytes(buffer.with_room_for(length), length);
    if (reader.read(bytes.data(), length, at) < length) {
      return false;
    }
    engine.count_read(length);
    at + length == size ? hash::finish(value, bytes, size) : hash::absorb(value, bytes);
  }
  return true;
}

}  // namespace

bool links_prove_patch(const Evidence& damage, std::uint64_t old_size, const Ranges& changes,
                       platform::Reader& patched, const Digest& digest, Engine& engine) {
  const std::uint64_t size = patched.info().size();
  ChainValue value = hash::kInitialChain;
  for (std::uint64_t index = 0; index * damage.stride < size; ++index) {
    const ByteRange segment{index * damage.stride,
                            std::min(damage.stride, size - index * damage.stride)};
    // A last link has taken in the padding for its file's length.
    const bool is_as_before = !overlaps(changes, segment) &&
                              (size == old_size || segment.end() < std::min(size, old_size));
    if (!is_as_before) {
      if (!hash_segment(value, segment, size, patched, engine)) {
        return false;
      }
    } else if (damage.links.at(index).from == value) {
      value = damage.links[index].to;
    } else {
      return false;
    }
  }
  return size > 0 && Digest::from_chain(value) == digest;
}

}  // namespace blobcheck::engine
