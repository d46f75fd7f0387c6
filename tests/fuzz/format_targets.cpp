#include <algorithm>
#include <cstring>

#include "base/units.h"
#include "formats/content_scan.h"
#include "formats/model_file.h"
#include "fuzz/targets.h"

namespace blobcheck::fuzz {
namespace {

using formats::Structure;
using Shape = Structure::Shape;

// A file of `size` bytes: the input, a stretch of `hole` zeros in its middle, and zeros after it.
// That way a short input reaches the code for long files.
struct MadeUpFile {
  std::string_view input;
  std::uint64_t size = input.size();
  std::uint64_t hole = 0;

  void read(std::span<std::byte> buffer, std::uint64_t offset) const {
    require(!buffer.empty() && offset < size && buffer.size() <= size - offset,
            "a read lies within the file");
    require(buffer.size() <= kMiB, "no count sizes a read");
    std::memset(buffer.data(), 0, buffer.size());
    const std::size_t half = input.size() / 2;
    copy(input.substr(0, half), 0, buffer, offset);
    copy(input.substr(half), half + hole, buffer, offset);
  }

  static void copy(std::string_view part, std::uint64_t path, std::span<std::byte> buffer,
                   std::uint64_t offset) {
    const std::uint64_t begin = std::max(path, offset);
    const std::uint64_t end = std::min(path + part.size(), offset + buffer.size());
    if (begin < end) {
      std::memcpy(&buffer[begin - offset], &part[begin - path], end - begin);
    }
  }
};

void check_structure(const Structure& found, std::uint64_t size) {
  const bool is_fault = found.shape >= Shape::zero_header;
  require(is_fault == !found.fault.empty(), "exactly the faults have words");
  require(is_fault || !found.is_unloadable, "only a fault is unloadable");
  require(found.damaged_tensors.size() <= formats::kMaxNamedTensors, "few tensors are named");
  require(found.shape != Shape::intact || found.declared_size == size, "a whole file has its size");
  require(found.shape != Shape::truncated || !found.declared_size || *found.declared_size > size,
          "a truncated file is shorter than it says");
  require(found.shape != Shape::oversized || found.declared_size.value() < size,
          "an oversized file is longer than it says");
}

Structure examined(const MadeUpFile& file, ModelFormat promised, const Ranges& damage = {}) {
  const auto read = [&](std::span<std::byte> buffer, std::uint64_t at) { file.read(buffer, at); };
  Structure found = formats::examine({file.size, read}, promised, damage);
  check_structure(found, file.size);
  require(!damage.empty() || found.damaged_tensors.empty(), "without damage no tensor is named");
  return found;
}

// Whatever a header says, the content check must stay within the file.
Structure check_content(std::string_view input, ModelFormat promised) {
  const MadeUpFile file{input, input.size() % 4 == 0 ? input.size() + 68 * kKiB : input.size(),
                        input.size() % 4 == 0 ? 68 * kKiB : 0};
  const formats::Bytes bytes{file.size, [&](auto buffer, auto at) { file.read(buffer, at); }};
  TensorLayout layout;
  Structure found = formats::examine(bytes, promised, {}, &layout);
  check_structure(found, file.size);
  std::uint64_t end = 0;
  for (const Tensor& tensor : layout.tensors) {
    require(tensor.begin >= std::exchange(end, tensor.end) && tensor.begin < tensor.end,
            "tensors are sorted, apart and not empty");
  }

  formats::ContentScan scan(std::move(layout));
  std::vector<std::byte> chunk;
  for (std::uint64_t at = 0; at < file.size; at += chunk.size()) {
    chunk.resize(std::min<std::uint64_t>(32 * kKiB, file.size - at));
    file.read(chunk, at);
    scan.take(chunk, at);
  }
  for (const ByteRange range : scan.finish(bytes).all_ranges()) {
    require(range.length > 0 && range.end() <= file.size, "a fault lies within the file");
  }
  return found;
}

// For the formats whose last tensor is found only by reading all the others.
bool check_serial_file(std::string_view input, ModelFormat promised) {
  check_content(input, promised);
  const Structure found = examined({input}, promised, {{input.size() / 2, kMiB}});
  if (found.shape == Shape::intact && !input.starts_with("PK") && !input.starts_with("GGUF")) {
    require(examined({input, input.size() - 1}, promised).shape != Shape::intact,
            "a cut is caught");
  }
  return found.shape == Shape::intact;
}

bool check_model_file(std::string_view input, ModelFormat promised) {
  const std::uint64_t size = input.size();
  const Structure found = examined({input}, promised);
  check_content(input, promised);
  const Structure victim = examined({input}, promised, {{size / 2, kMiB}});
  require(victim.shape == found.shape && victim.fault == found.fault,
          "damage changes only the names");
  if (size % 8 == 0) {
    const std::uint64_t hole = size % 128 == 0 ? 132 * kKiB : 4 * kKiB;
    examined({input, size + hole, hole}, promised, {{0, size + hole}});
  }
  if (promised == ModelFormat::archive) {
    return found.shape == Shape::intact;
  }
  const Structure unnamed = examined({input}, ModelFormat::any);
  require(found.shape != Shape::intact || unnamed.shape == Shape::intact,
          "a whole file needs no name");
  if (found.shape == Shape::truncated && found.declared_size) {
    const Shape grown = examined({input, *found.declared_size}, promised).shape;
    require(grown == Shape::intact || grown == Shape::unknown, "the declared size is enough");
  }
  if (found.shape == Shape::oversized) {
    require(examined({input, *found.declared_size}, promised).shape == Shape::intact,
            "the declared size is not too much");
  }
  if (found.shape == Shape::intact && promised == ModelFormat::safetensors) {
    require(examined({input, size - 1}, promised).shape == Shape::truncated, "a cut is caught");
  }
  return found.shape == Shape::intact;
}

}  // namespace

bool gguf(std::string_view input) {
  return check_model_file(input, ModelFormat::gguf);
}

bool safetensors(std::string_view input) {
  return check_model_file(input, ModelFormat::safetensors);
}

bool torch_legacy(std::string_view input) {
  return check_serial_file(input, ModelFormat::archive);
}

bool onnx(std::string_view input) {
  const formats::Bytes bytes = formats::bytes_in(std::as_bytes(std::span(input)));
  for (const auto& [location, layout] : formats::onnx_external_data(bytes)) {
    require(!location.empty(), "external data has a location");
    check_structure(formats::examine_tensor_data(bytes, layout, {{0, kMiB}}), bytes.size);
  }
  return check_serial_file(input, ModelFormat::onnx);
}

bool whisper(std::string_view input) {
  return check_serial_file(input, ModelFormat::binary);
}

bool zip(std::string_view input) {
  return check_model_file(input, ModelFormat::archive);
}

}  // namespace blobcheck::fuzz
