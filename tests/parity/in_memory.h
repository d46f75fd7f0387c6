#pragma once

#include <cstring>
#include <stdexcept>
#include <string>

#include "parity/encoder.h"
#include "parity/parity_file.h"

// Blobs and parity files as strings.
namespace blobcheck::parity {

inline const Digest kSomeDigest{Algorithm::sha256, std::string(64, 'a')};

// `bytes` must outlive it.
inline Read reader_of(const std::string& bytes, ByteRange unreadable = {}) {
  return [&bytes, unreadable](std::span<std::byte> buffer, std::uint64_t offset) {
    const bool is_bad = offset < unreadable.end() && unreadable.offset < offset + buffer.size();
    if (is_bad || offset > bytes.size() || buffer.size() > bytes.size() - offset) {
      return false;
    }
    std::memcpy(buffer.data(), &bytes[offset], buffer.size());
    return true;
  };
}

inline Write writer_of(std::string& bytes) {
  return [&bytes](std::span<const std::byte> written, std::uint64_t offset) {
    if (offset > bytes.size() || written.size() > bytes.size() - offset) {
      throw std::out_of_range("a write past the end");
    }
    std::memcpy(&bytes[offset], written.data(), written.size());
  };
}

inline std::string parity_of(const std::string& blob, const Plan& plan, const Threads& threads = {},
                             const Digest& digest = kSomeDigest) {
  std::string file(plan.file_size(), '?');
  if (!encode(plan, digest, reader_of(blob), writer_of(file), threads)) {
    throw std::logic_error("the blob is shorter than its plan");
  }
  return file;
}

inline std::optional<ParityFile> opened(const std::string& file, ByteRange unreadable = {}) {
  return ParityFile::open(reader_of(file, unreadable), file.size(), kSomeDigest);
}

}  // namespace blobcheck::parity
