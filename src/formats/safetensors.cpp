#include <algorithm>
#include <array>

#include "domain/digest.h"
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

FloatType float_type_of(std::string_view dtype) {
  constexpr auto kFloats =
      std::to_array<std::pair<std::string_view, FloatType>>({{"BF16", FloatType::bf16},
                                                             {"F16", FloatType::f16},
                                                             {"F32", FloatType::f32},
                                                             {"F8_E4M3", FloatType::f8_e4m3},
                                                             {"F8_E5M2", FloatType::f8_e5m2}});
  const auto* const found =
      std::ranges::find(kFloats, dtype, &std::pair<std::string_view, FloatType>::first);
  return found == kFloats.end() ? FloatType::none : found->second;
}

// Nothing for what is no SHA-256, or is that of no bytes, which one trainer wrote by mistake.
std::optional<std::string> data_hash_in(std::string_view text) {
  constexpr std::string_view kOfNothing = "e3b0c44298fc1c14";
  const auto digest =
      Digest::from_hex(Algorithm::sha256, text.substr(text.starts_with("0x") ? 2 : 0));
  return digest && !digest->hex.starts_with(kOfNothing) ? std::optional(digest->hex) : std::nullopt;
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
  SafetensorsFile(Cursor& cursor, TensorLayout* layout)
      : cursor_(cursor), layout_(layout), size_(cursor.file().size) {}

  Structure examine(const Ranges& damage) {
    read_length();
    read_tensors();
    Structure structure = judge();
    structure.damaged_tensors = names_of(touched_by(damage, tensors_, data_offset_));
    structure.has_weak_digest = !data_hashes_.empty();
    if (layout_ != nullptr) {
      layout_->weak_digest = {data_offset_, data_hashes_};
    }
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
    const auto hashes = for_each_entry(cursor_, data_offset_, [&](const SafetensorsEntry& entry) {
      if (!entry.has_tensor_fields || number == kMaxTensors) {
        throw EarlyAnswer{unknown()};
      }
      if (const auto why = fault_of(entry)) {
        throw EarlyAnswer{bad_tensor(entry.name.substr(0, kMaxShownNameBytes), *why)};
      }
      if (entry.offsets[0] < entry.offsets[1]) {
        tensors_.push_back({.begin = entry.offsets[0], .end = entry.offsets[1], .entry = number});
      }
      if (layout_ != nullptr) {
        const ByteRange range{data_offset_ + entry.offsets[0], entry.offsets[1] - entry.offsets[0]};
        add_tensor(*layout_, tensor_of(range, entry.shape, float_type_of(*entry.dtype)),
                   entry.name);
      }
      ++number;
    });
    sort_by_offset(tensors_);
    for (const std::string& text : hashes) {
      if (auto hex = data_hash_in(text)) {
        data_hashes_.push_back(std::move(*hex));
      }
    }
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
  TensorLayout* layout_;
  std::vector<std::string> data_hashes_;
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

Structure examine_safetensors(Cursor& cursor, const Ranges& damage, TensorLayout* layout) {
  try {
    return SafetensorsFile(cursor, layout).examine(damage);
  } catch (const EarlyAnswer& answer) {
    return answer.structure;
  }
}

}  // namespace blobcheck::formats
