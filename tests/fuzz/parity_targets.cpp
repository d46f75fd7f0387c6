#include <algorithm>
#include <random>

#include "fuzz/targets.h"
#include "parity/in_memory.h"

namespace blobcheck::fuzz {
namespace {

using parity::Block;
using parity::kBlockBytes;
using parity::kSliceBytes;

constexpr parity::Plan kRealPlan{4 * kSliceBytes + 11, 2, 3, 2};

const std::string& real_blob() {
  static const std::string kBlob = [] {
    std::string bytes(kRealPlan.blob_size, '\0');
    std::ranges::generate(
        bytes, [engine = std::mt19937(1)]() mutable { return static_cast<char>(engine()); });
    return bytes;
  }();
  return kBlob;
}

const std::string& real_parity() {
  static const std::string kFile = parity::parity_of(real_blob(), kRealPlan);
  return kFile;
}

// A real blob and its parity file. An edit is five bytes: what to do, where, and a value.
struct EditedParity {
  void edit(std::string_view bytes) {
    const auto byte = [&](std::size_t i) -> std::size_t {
      return static_cast<unsigned char>(bytes[i]);
    };
    const std::size_t where = byte(1) | byte(2) << 8 | byte(3) << 16;
    const char value = bytes[4];
    const auto overwrite = [&](std::string& text, std::size_t at, std::size_t length) {
      if (at < text.size()) {
        std::memset(&text[at], value, std::min(length, text.size() - at));
      }
    };
    switch (byte(0) % 8) {
      case 0:
        return overwrite(blob, where % kRealPlan.blob_size, 1);
      case 1:
        return blob.resize(where % kRealPlan.blob_size);
      case 2:
        return overwrite(file, where % kRealPlan.file_size(), 1);
      case 3:
        return overwrite(file, file.size() - 1 - where % parity::kSectorBytes, 1);
      case 4:
        return file.resize(where % (2 * kRealPlan.file_size()));
      case 5:
        unreadable = {where % kRealPlan.file_size(), byte(4) * kBlockBytes};
        return;
      case 6:
        overwrite(file, 32 + where % 24, 1);  // The header's numbers.
        return reseal();
      default:
        overwrite(file, where % kRealPlan.file_size(), 1);
        return reseal();
    }
  }

  // Gives the first header and the first table right checksums, which no fuzzer could guess.
  void reseal() {
    is_forged = true;
    Block header{};
    if (!parity::reader_of(file)(header, 0)) {
      return;
    }
    const std::uint32_t crc = parity::crc_of(std::span(header).first(sizeof(parity::Crcs)));
    std::memcpy(&header[sizeof(parity::Crcs)], &crc, sizeof crc);
    parity::writer_of(file)(header, 0);
    for (std::size_t stripe = 0; stripe < 3 && (stripe + 2) * kBlockBytes <= file.size();
         ++stripe) {
      parity::Crcs crcs{};
      std::memcpy(crcs.data(), &file[(stripe + 1) * kBlockBytes], sizeof crcs);
      parity::writer_of(file)(parity::encode_record(crcs, header, stripe),
                              (stripe + 1) * kBlockBytes);
    }
  }

  std::string blob = real_blob();
  std::string file = real_parity();
  ByteRange unreadable;
  bool is_forged = false;
};

}  // namespace

bool parity_file(std::string_view input) {
  EditedParity edited;
  for (int edits = 0; edits < 32 && input.size() >= 5; ++edits, input.remove_prefix(5)) {
    edited.edit(input);
  }
  const auto file = parity::opened(edited.file, edited.unreadable);
  if (!file) {
    return false;
  }
  const std::uint64_t size = file->plan().blob_size;
  require(file->plan().stripes <= edited.file.size() / kBlockBytes, "the file bounds the work");
  require(!file->is_intact({}) || edited.is_forged || edited.file == real_parity(),
          "any change to the file is seen");

  const parity::Read blob = [&](std::span<std::byte> buffer, std::uint64_t offset) {
    require(offset + buffer.size() <= size, "no read is past the blob's end");
    return parity::reader_of(edited.blob)(buffer, offset);
  };
  const parity::Damage damage = file->locate(blob, {});
  require(joined(damage.wrong) == damage.wrong, "damage is sorted and joined");
  require(without(damage.beyond_parity, damage.wrong).empty(), "only damage is beyond the parity");

  Ranges written;
  const parity::Write repaired = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
    written.push_back({offset, bytes.size()});
    require(file->is_right(bytes, offset), "what is written has its CRC");
    require(edited.is_forged || std::memcmp(bytes.data(), &real_blob()[offset], bytes.size()) == 0,
            "no wrong byte is written");
  };
  const bool is_rebuilt = file->rebuild(damage.wrong, blob, repaired, {});
  require(without(joined(written), damage.wrong).empty(), "only what is wrong is written");
  require(!is_rebuilt || joined(written) == damage.wrong, "all that is wrong is rebuilt");
  require(edited.is_forged || is_rebuilt == damage.beyond_parity.empty(),
          "it repairs just what it said it would");
  return true;
}

}  // namespace blobcheck::fuzz
