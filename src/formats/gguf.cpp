// A GGUF header gives each tensor's offset but not its length, which follows from its type's
// number, and some numbers have meant different things to different writers. The offsets test our
// reading: a type is confirmed where the next tensor begins just as one of that type should end.
// No fault is reported that rests on a doubtful type which the file does not confirm.
#include <algorithm>
#include <bitset>

#include "formats/cursor.h"
#include "formats/gguf_header.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

using Doubt = TensorType::Doubt;

Doubt doubt_about(const Tensor& tensor) {
  return tensor_type(tensor.type).value().doubt;
}

std::uint64_t data_offset_of(const GgufHeader& header) {
  return rounded_up(header.length, header.alignment);
}

// Nothing if the offsets show that a doubtful type means something else here.
std::optional<Doubt> doubt_about_last_tensor(const GgufHeader& header) {
  std::bitset<kTensorTypeLimit> confirmed;
  for (std::size_t i = 1; i < header.tensors.size(); ++i) {
    const Tensor& tensor = header.tensors[i - 1];
    const std::uint64_t next = header.tensors[i].begin;
    const std::uint64_t expected = rounded_up(tensor.end, header.alignment);
    if (next == expected) {
      confirmed.set(tensor.type);
    } else if (doubt_about(tensor) == Doubt::any_length ||
               (doubt_about(tensor) == Doubt::may_be_longer && next > expected)) {
      return std::nullopt;
    }
  }
  if (header.tensors.empty() || confirmed.test(header.tensors.back().type)) {
    return Doubt::none;
  }
  return doubt_about(header.tensors.back());
}

Structure judge_extra_bytes(const Bytes& file, const GgufHeader& header, std::uint64_t end) {
  const std::uint64_t padded_end = rounded_up(end, header.alignment);
  // A careless writer pads what is aligned already.
  const bool may_be_padding =
      file.size == end + header.alignment && is_all_zeros(bytes_at(file, end, kUsualAlignment));
  if (may_be_padding || has_gaps(header.tensors, header.alignment)) {
    return unknown();
  }
  // Loaders ignore the rest, and Ollama has stored a model and its projector as one file.
  return perhaps_loadable(oversized(file.size, padded_end));
}

// llama.cpp's tools copy general.alignment to what they write, and align it as usual all the same.
// Such a file is as long as it was published, so neither a cut nor a second download is to blame.
bool fits_usual_alignment(const Bytes& file, const GgufHeader& header) {
  const std::uint64_t data_bytes = header.tensors.empty() ? 0 : header.tensors.back().end;
  return file.size ==
         rounded_up(header.length, kUsualAlignment) + rounded_up(data_bytes, kUsualAlignment);
}

Structure judge_length(const Bytes& file, const GgufHeader& header, Doubt doubt) {
  const std::uint64_t data_offset = data_offset_of(header);
  const std::uint64_t end =
      header.tensors.empty() ? header.length : data_offset + header.tensors.back().end;
  const std::uint64_t padded_end = rounded_up(end, header.alignment);
  if (file.size >= end && file.size <= padded_end) {
    return intact(file.size);
  }
  if (fits_usual_alignment(file, header)) {
    return unknown();
  }
  // A writer that ignores the alignment between tensors may have ignored it before them too.
  if (header.has_stray_offsets) {
    const bool is_cut = file.size + header.alignment <= end && doubt != Doubt::any_length;
    return is_cut ? cut_short(file.size, std::nullopt) : unknown();
  }
  if (file.size > padded_end) {
    return doubt == Doubt::none ? judge_extra_bytes(file, header, end) : unknown();
  }
  if (doubt != Doubt::any_length) {
    return cut_short(file.size, padded_end);
  }
  const bool lacks_last_tensor = file.size <= data_offset + header.tensors.back().begin;
  return lacks_last_tensor ? cut_short(file.size, std::nullopt) : unknown();
}

// Where the size of some tensor is unknown, the offsets still give a length that the file must
// have under every reading of its types and its alignment.
Structure judge_least_length(const Bytes& file, const GgufHeader& header) {
  if (header.tensors.empty()) {
    return unknown();
  }
  const Tensor& last = header.tensors.back();
  const bool has_least_size = last.end != kOpenEnd && doubt_about(last) != Doubt::any_length;
  const std::uint64_t least_data = has_least_size ? last.end : capped_sum(last.begin, 1);
  const std::uint64_t least_offset =
      header.has_stray_offsets || !header.has_known_alignment
          ? header.length
          : std::min(data_offset_of(header), rounded_up(header.length, kUsualAlignment));
  if (file.size < capped_sum(least_offset, least_data)) {
    return cut_short(file.size, std::nullopt);
  }
  return unknown();
}

Structure judge_gguf(const Bytes& file, const GgufHeader& header, GgufReader& reader) {
  const std::optional<Doubt> doubt =
      header.is_understood ? doubt_about_last_tensor(header) : std::nullopt;
  if (!doubt) {
    return judge_least_length(file, header);
  }
  if (const auto pair = first_overlap(header.tensors)) {
    return overlapping(reader.name_of(pair->first), reader.name_of(pair->second));
  }
  return judge_length(file, header, *doubt);
}

// Where the file does not confirm our reading of it, its bytes may not be the floats that we think.
void fill_layout(TensorLayout& layout, const GgufHeader& header, bool is_confirmed,
                 GgufReader& reader) {
  const std::uint64_t data_offset = data_offset_of(header);
  for (Tensor tensor : header.tensors) {
    const auto type = tensor_type(tensor.type);
    if (!is_confirmed && type && type->doubt != Doubt::none) {
      tensor.row_bytes = 0;
    }
    if (header.is_big_endian || tensor.row_bytes == 0) {
      tensor.encoding = {};
    }
    tensor.begin = capped_sum(tensor.begin, data_offset);
    tensor.end = capped_sum(tensor.end, data_offset);
    add_tensor(layout, tensor, reader.name_of(tensor));
  }
}

}  // namespace

Structure examine_gguf(Cursor& cursor, const Ranges& damage, TensorLayout* layout) {
  try {
    GgufReader reader(cursor);
    const GgufHeader header = reader.read_header();
    Structure structure = judge_gguf(cursor.file(), header, reader);
    for (const Tensor& tensor : touched_by(damage, header.tensors, data_offset_of(header))) {
      structure.damaged_tensors.push_back(reader.name_of(tensor));
    }
    structure.split_number = header.split_number;
    structure.split_count = header.split_count;
    const bool is_intact = structure.shape == Structure::Shape::intact;
    const bool knows_offsets = header.has_known_alignment && !header.has_stray_offsets &&
                               header.alignment == kUsualAlignment;
    if (layout != nullptr && (is_intact || knows_offsets)) {
      fill_layout(*layout, header, is_intact, reader);
    }
    return structure;
  } catch (const EarlyAnswer& answer) {
    return answer.structure;
  }
}

}  // namespace blobcheck::formats
