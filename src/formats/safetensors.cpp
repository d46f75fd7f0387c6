#include <algorithm>
#include <array>

#include "formats/cursor.h"
#include "formats/readers.h"
#include "formats/safetensors_header.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

// Types narrower than a byte are left out, since writers differ on what their shapes count.
std::optional<std::uint64_t> element_bytes(std::string_view dtype) {
  constexpr auto kDtypes =
      std::to_array<std::pair<std::string_view, std::uint64_t>>({{"BF16", 2},
                                                                 {"F16", 2},
                                                                 {"F32", 4},
                                                                 {"F64", 8},
                                                                 {"F8_E4M3", 1},
                                                                 {"F8_E5M2", 1},
                                                                 {"F8_E8M0", 1},
                                                                 {"BOOL", 1},
                                                                 {"U8", 1},
                                                                 {"I8", 1},
                                                                 {"U16", 2},
                                                                 {"I16", 2},
                                                                 {"U32", 4},
                                                                 {"I32", 4},
                                                                 {"U64", 8},
                                                                 {"I64", 8},
                                                                 {"C64", 8}});
  for (const auto& [name, bytes] : kDtypes) {
    if (name == dtype) {
      return bytes;
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> fault_of(const SafetensorsEntry& entry) {
  if (!entry.dtype || !entry.elements || entry.offsets.size() != 2) {
    return "lacks a valid dtype, shape or data_offsets";
  }
  if (entry.offsets[0] > entry.offsets[1] || entry.offsets[1] > kEndless / 2) {
    return kImpossibleExtent;
  }
  const auto bytes = element_bytes(*entry.dtype);
  if (bytes && capped_product(*entry.elements, *bytes) != entry.offsets[1] - entry.offsets[0]) {
    return "has a length that does not match its shape and dtype";
  }
  return std::nullopt;
}

class SafetensorsFile {
 public:
  explicit SafetensorsFile(Cursor& cursor) : cursor_(cursor), size_(cursor.file().size) {}

  Structure examine(const Ranges& damage) {
    read_length();
    read_tensors();
    Structure structure = judge();
    structure.damaged_tensors = names_of(touched_by(damage, tensors_, data_offset_));
    return structure;
  }

 private:
  void read_length() {
    cursor_.move_to(0);
    const std::uint64_t length = little_endian<8>(cursor_.ahead(kSafetensorsPrefix));
    data_offset_ = capped_sum(kSafetensorsPrefix, length);
    if (data_offset_ > size_) {
      throw EarlyAnswer{unmet({"a header of ", length, "byte"}, data_offset_, size_)};
    }
    if (data_offset_ > kMaxHeaderBytes) {
      throw EarlyAnswer{unknown()};
    }
  }

  void read_tensors() {
    std::uint32_t number = 0;
    cursor_.move_to(kSafetensorsPrefix);
    for_each_entry(cursor_, data_offset_, [&](const SafetensorsEntry& entry) {
      if (!entry.has_tensor_fields || number == kMaxTensors) {
        throw EarlyAnswer{unknown()};
      }
      if (const auto why = fault_of(entry)) {
        throw EarlyAnswer{bad_tensor(entry.name.substr(0, kMaxShownNameBytes), *why)};
      }
      if (entry.offsets[0] < entry.offsets[1]) {
        tensors_.push_back({.begin = entry.offsets[0], .end = entry.offsets[1], .entry = number});
      }
      ++number;
    });
    sort_by_offset(tensors_);
  }

  std::vector<std::string> names_of(const Tensors& wanted) {
    std::vector<std::string> names(wanted.size());
    if (wanted.empty()) {
      return names;
    }
    std::uint32_t number = 0;
    cursor_.move_to(kSafetensorsPrefix);
    for_each_entry(cursor_, data_offset_, [&](const SafetensorsEntry& entry) {
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].entry == number) {
          names[i] = entry.name.substr(0, kMaxShownNameBytes);
        }
      }
      ++number;
    });
    return names;
  }

  Structure judge() {
    if (const auto pair = first_overlap(tensors_)) {
      const auto names = names_of({pair->first, pair->second});
      // Of two entries with one name, readers keep the last.
      return names[0] == names[1] ? unknown() : overlapping(names[0], names[1]);
    }
    const std::uint64_t end = data_offset_ + (tensors_.empty() ? 0 : tensors_.back().end);
    if (size_ < end) {
      return cut_short(size_, end);
    }
    // The reference reader refuses gaps. Those who write them align tensors, and have their own.
    if (has_gaps(tensors_, 1)) {
      return unknown();
    }
    return size_ > end ? oversized(size_, end) : intact(size_);
  }

  Cursor& cursor_;
  std::uint64_t size_;
  std::uint64_t data_offset_ = 0;
  Tensors tensors_;
};

}  // namespace

bool begins_as_safetensors(std::string_view head) {
  if (head.size() <= kSafetensorsPrefix || little_endian<8>(head) > kMaxHeaderBytes) {
    return false;
  }
  const std::size_t first = head.find_first_not_of(" \t\r\n", kSafetensorsPrefix);
  return first == std::string_view::npos || head[first] == '{';
}

Structure examine_safetensors(Cursor& cursor, const Ranges& damage) {
  try {
    return SafetensorsFile(cursor).examine(damage);
  } catch (const EarlyAnswer& answer) {
    return answer.structure;
  }
}

}  // namespace blobcheck::formats
