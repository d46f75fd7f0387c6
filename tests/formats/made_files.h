#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "formats/model_file.h"
#include "support/bytes.h"
#include "support/testing.h"

// Model files that are written here from the specifications, with none of the readers' code.
namespace blobcheck::formats {

using Shape = Structure::Shape;

// A file in memory, with zeros after `start` up to its size. It notes how it is read.
struct SparseFile {
  std::string start;
  std::uint64_t size = start.size();
  std::string end;  // Its last bytes, if they are not zeros.
  std::uint64_t bytes_read = 0;
  std::uint64_t reads = 0;
  std::uint64_t furthest_read = 0;

  Structure examined_as(ModelFormat format, const Ranges& damage = {}) {
    return examine({size, [this](auto buffer, auto offset) { read(buffer, offset); }}, format,
                   damage);
  }

  void read(std::span<std::byte> buffer, std::uint64_t offset) {
    if (offset > size || buffer.size() > size - offset) {
      FAIL("a read reaches past the end of the file");
    }
    ++reads;
    bytes_read += buffer.size();
    furthest_read = std::max(furthest_read, offset + buffer.size());
    std::memset(buffer.data(), 0, buffer.size());
    for (const auto& [part, place] :
         {std::pair(&start, std::uint64_t{0}), std::pair(&end, size - end.size())}) {
      const std::uint64_t from = std::max(place, offset);
      const std::uint64_t to = std::min(place + part->size(), offset + buffer.size());
      if (from < to) {
        std::memcpy(&buffer[from - offset], &(*part)[from - place], to - from);
      }
    }
  }
};

inline Structure examined(std::string bytes, ModelFormat format, const Ranges& damage = {}) {
  return SparseFile{std::move(bytes)}.examined_as(format, damage);
}

inline bool says(const Structure& structure, std::string_view words) {
  return test::contains(structure.fault, words);
}

inline std::string number_bytes(std::uint64_t value, std::size_t width, bool is_big = false) {
  std::string bytes;
  for (std::size_t i = 0; i < width; ++i) {
    bytes += static_cast<char>(value >> (8 * (is_big ? width - 1 - i : i)));
  }
  return bytes;
}

inline std::string with_number(std::string bytes, std::size_t offset, std::uint64_t value,
                               std::size_t width = 8) {
  return bytes.replace(offset, width, number_bytes(value, width));
}

struct MadeTensor {
  std::string name;
  std::uint32_t type = 24;  // I8
  std::vector<std::uint64_t> shape{64};
  std::uint64_t bytes = 64;
  std::optional<std::uint64_t> offset;  // Else after the one before.
};

struct MadeGguf {
  std::vector<MadeTensor> tensors{{"first"}, {"second"}};
  std::uint32_t version = 3;
  bool is_big_endian = false;
  std::uint64_t alignment = 32;
  bool pads_end = true;
  std::vector<std::string> metadata;

  [[nodiscard]] std::string u32(std::uint64_t value) const {
    return number_bytes(value, 4, is_big_endian);
  }
  [[nodiscard]] std::string count(std::uint64_t value) const {
    return number_bytes(value, version == 1 ? 4 : 8, is_big_endian);
  }
  [[nodiscard]] std::string text(const std::string& value) const {
    return count(value.size()) + value;
  }
  [[nodiscard]] std::uint64_t padded(std::uint64_t length) const {
    return (length + alignment - 1) / alignment * alignment;
  }

  void add(const std::string& key, std::uint32_t type, const std::string& value) {
    metadata.push_back(text(key) + u32(type) + value);
  }
  void align_to(std::uint64_t bytes) {
    alignment = bytes;
    add("general.alignment", 4, u32(bytes));
  }

  [[nodiscard]] std::string bytes() const {
    std::string file = "GGUF" + u32(version) + count(tensors.size()) + count(metadata.size());
    for (const std::string& entry : metadata) {
      file += entry;
    }
    std::uint64_t end = 0;
    for (const MadeTensor& tensor : tensors) {
      file += text(tensor.name) + u32(tensor.shape.size());
      for (const std::uint64_t dimension : tensor.shape) {
        file += count(dimension);
      }
      const std::uint64_t offset = tensor.offset.value_or(padded(end));
      file += u32(tensor.type) + number_bytes(offset, 8, is_big_endian);
      end = std::max(end, offset + tensor.bytes);
    }
    if (!tensors.empty()) {
      file.resize(padded(file.size()));
      file.append(end, 'w');
    }
    file.resize(pads_end ? padded(file.size()) : file.size());
    return file;
  }
};

inline std::string made_safetensors(const std::string& header, std::size_t data_bytes) {
  return number_bytes(header.size(), 8) + header + std::string(data_bytes, 'w');
}

inline std::string tensor_json(const std::string& name, std::uint64_t begin, std::uint64_t end) {
  return fmt::format(R"("{}":{{"dtype":"U8","shape":[{}],"data_offsets":[{},{}]}})", name,
                     end - begin, begin, end);
}

inline std::string made_safetensors() {
  return made_safetensors("{" + tensor_json("w", 0, 64) + "}", 64);
}

// An archive of one stored member.
struct MadeZip {
  std::string content = std::string(100, 'w');
  std::string comment;
  bool is_zip64 = false;

  [[nodiscard]] std::string member() const {
    return "PK\3\4" + std::string(14, '\0') + sizes() + "a" + content;
  }
  [[nodiscard]] std::string sizes() const {
    return number_bytes(content.size(), 4) + number_bytes(content.size(), 4) + number_bytes(1, 4);
  }

  // The central directory, which begins at `offset`, and all after it.
  [[nodiscard]] std::string ending(std::uint64_t offset) const {
    const std::string directory =
        "PK\1\2" + std::string(16, '\0') + sizes() + std::string(14, '\0') + "a";
    std::string bytes = directory;
    if (is_zip64) {
      bytes += "PK\6\6" + number_bytes(44, 8) + std::string(12, '\0') + number_bytes(1, 8) +
               number_bytes(1, 8) + number_bytes(directory.size(), 8) + number_bytes(offset, 8);
      bytes += "PK\6\7" + number_bytes(0, 4) + number_bytes(offset + directory.size(), 8) +
               number_bytes(1, 4);
    }
    return bytes + "PK\5\6" + number_bytes(0, 4) + number_bytes(1, 2) + number_bytes(1, 2) +
           number_bytes(directory.size(), 4) + number_bytes(is_zip64 ? 0xFFFFFFFF : offset, 4) +
           number_bytes(comment.size(), 2) + comment;
  }

  [[nodiscard]] std::string bytes() const { return member() + ending(member().size()); }
};

}  // namespace blobcheck::formats
