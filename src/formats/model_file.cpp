// Picks the reader by a file's first bytes, and compares what it finds with what the name promises.
#include "formats/model_file.h"

#include <algorithm>
#include <array>

#include "base/units.h"
#include "formats/cursor.h"
#include "formats/placeholders.h"
#include "formats/readers.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

enum class Content : std::uint8_t {
  gguf,
  safetensors,
  zip,
  torch_legacy,
  onnx,
  whisper_ggml,
  older_ggml,  // From before GGUF. We do not read it.
  text,
  other,
};

using Shape = Structure::Shape;

constexpr std::size_t kHeadBytes = 1024;
// No format can begin with this many zeros.
constexpr std::size_t kZeroHeaderBytes = 16;

std::string_view noun_for(Content content) {
  constexpr std::array<std::string_view, 7> kNouns{"a GGUF file",
                                                   "a safetensors file",
                                                   "a zip archive",
                                                   "a PyTorch checkpoint",
                                                   "an ONNX file",
                                                   "a whisper.cpp model",
                                                   "a GGML file from before GGUF"};
  return kNouns.at(static_cast<std::size_t>(content));
}

std::string_view ending_for(Content content) {
  constexpr std::array<std::string_view, 7> kEndings{".gguf", ".safetensors", ".pt or .zip", ".pt",
                                                     ".onnx", ".bin",         ".bin"};
  return kEndings.at(static_cast<std::size_t>(content));
}

// ONNX has no magic. Writers begin with a small version number, and then their name or the graph.
bool begins_as_usual_onnx(std::string_view head) {
  return head.size() > 2 && head[0] == '\x08' && head[1] >= 3 && head[1] < 16 &&
         (head[2] == '\x12' || head[2] == '\x3a');
}

bool starts_with_any(std::string_view head, std::initializer_list<std::string_view> magics) {
  return std::ranges::any_of(magics, [&](std::string_view one) { return head.starts_with(one); });
}

// GGUF with its magic reversed, PowerInfer's GGUF, and ONNX Runtime's own format.
bool begins_as_unread_variant(std::string_view head, Content promised) {
  return (promised == Content::gguf && starts_with_any(head, {"FUGG", "PWRI"})) ||
         (promised == Content::onnx && head.find("ORTM") == 4);
}

Content content_of(std::string_view head, ModelFormat promised) {
  if (head.starts_with(kGgufMagic)) {
    return Content::gguf;
  }
  // Many a data file begins with a small number.
  if (begins_as_safetensors(head) &&
      (!is_ambiguous(promised) || head.find(R"("dtype")") != std::string_view::npos ||
       head.find(R"("__metadata__")") != std::string_view::npos)) {
    return Content::safetensors;
  }
  if (begins_as_zip(head)) {
    return Content::zip;
  }
  if (begins_as_torch_legacy(head)) {
    return Content::torch_legacy;
  }
  if (starts_with_any(head, {"lmgg", "fmgg", "tjgg", "algg"})) {
    return begins_as_whisper_ggml(head) ? Content::whisper_ggml : Content::older_ggml;
  }
  if (is_text(head)) {
    return Content::text;
  }
  if (promised == ModelFormat::onnx && may_begin_as_onnx(head) &&
      !begins_as_unread_variant(head, Content::onnx)) {
    return Content::onnx;
  }
  if (promised != ModelFormat::binary && promised != ModelFormat::any &&
      begins_as_usual_onnx(head)) {
    return Content::onnx;
  }
  // With the name to go by, the brace is enough, however wrong the length before it.
  const bool has_brace = head.size() > kSafetensorsPrefix && head[kSafetensorsPrefix] == '{';
  return promised == ModelFormat::safetensors && has_brace ? Content::safetensors : Content::other;
}

Structure run_reader(Content content, Cursor& cursor, const Ranges& damage, TensorLayout* wanted,
                     TensorLayout& layout) {
  try {
    switch (content) {
      case Content::gguf:
        return examine_gguf(cursor, damage, wanted);
      case Content::safetensors:
        return examine_safetensors(cursor, damage, wanted);
      case Content::zip:
        return examine_zip(cursor.file(), wanted);
      case Content::torch_legacy:
        return examine_torch_legacy(cursor.file(), layout);
      case Content::onnx:
        return examine_onnx(cursor.file(), layout);
      case Content::whisper_ggml:
        return examine_whisper_ggml(cursor.file(), layout);
      default:
        return unknown();
    }
  } catch (const EarlyAnswer& answer) {
    return answer.structure;
  }
}

Structure examine_as(Content content, Cursor& cursor, const Ranges& damage, TensorLayout* wanted) {
  TensorLayout own;
  TensorLayout& layout = wanted != nullptr ? *wanted : own;
  Structure structure = run_reader(content, cursor, damage, wanted, layout);
  finish_layout(layout);
  if (structure.damaged_tensors.empty()) {
    structure.damaged_tensors = names_touched_by(damage, layout);
  }
  if (structure.shape == Shape::oversized) {
    explain_extra_bytes(cursor.file(), structure);
  }
  return structure;
}

// For a file that does not begin as its name promises. Some programs go by the content, so it may
// load all the same.
Structure examine_misnamed(Content promised, Content found, std::string_view head, Cursor& cursor,
                           const Ranges& damage) {
  if (head.empty()) {
    return truncated("the file is empty: its download or copy never began");
  }
  if ((promised == Content::gguf && kGgufMagic.starts_with(head)) ||
      (promised == Content::safetensors && head.size() <= kSafetensorsPrefix)) {
    return ends_in_header(head.size());
  }
  if (begins_as_unread_variant(head, promised)) {
    return unknown();
  }
  const std::string_view noun = noun_for(promised);
  if (found == Content::text) {
    return malformed(
        fmt::format("it is text, not {}: the download may have saved an error message", noun));
  }
  if (found == Content::other) {
    return malformed(fmt::format(
        "it does not begin as {} does: its start is corrupt, or its name is wrong", noun));
  }

  Structure actual = examine_as(found, cursor, damage, nullptr);
  Structure structure = malformed(fmt::format(
      "it is not {}: it begins as {}, and is not a valid one either", noun, noun_for(found)));
  if (actual.fault.empty()) {
    structure.fault = fmt::format("it is {}, not {} as its name says", noun_for(found), noun);
    structure.cure = fmt::format("Give it the extension {}: renaming does not convert a file",
                                 ending_for(found));
  }
  structure.damaged_tensors = std::move(actual.damaged_tensors);
  return structure;
}

Content content_named(ModelFormat promised) {
  if (promised == ModelFormat::gguf) {
    return Content::gguf;
  }
  return promised == ModelFormat::onnx ? Content::onnx : Content::safetensors;
}

}  // namespace

Structure examine(const Bytes& file, ModelFormat promised, const Ranges& damage,
                  TensorLayout* layout) {
  Cursor cursor(file);
  const std::string head(cursor.ahead(kHeadBytes).substr(0, kHeadBytes));
  if (const auto pointer = as_lfs_pointer(head)) {
    return *pointer;
  }
  if (promised == ModelFormat::companion) {
    return examine_companion(head);
  }

  const Content found = content_of(head, promised);
  if (is_ambiguous(promised)) {
    if (found == Content::text || found == Content::other) {
      return {.shape = Shape::no_model};
    }
    if (promised == ModelFormat::archive && found != Content::zip &&
        found != Content::torch_legacy) {
      return perhaps_loadable(examine_misnamed(Content::torch_legacy, found, head, cursor, damage));
    }
    return examine_as(found, cursor, damage, layout);
  }

  if (is_web_page(head)) {
    return malformed(
        "it is a web page, not a model: the download saved a sign-in, error or preview page");
  }
  if (promised == ModelFormat::tensor_data) {
    return unknown();
  }
  if (!head.empty() && is_all_zeros(std::string_view(head).substr(0, kZeroHeaderBytes))) {
    return {
        .shape = Shape::zero_header,
        .fault =
            "there are zeros where its header should be: that part of the file was never written",
        .is_unloadable = promised != ModelFormat::any};
  }
  if (promised == ModelFormat::any || found == content_named(promised)) {
    return examine_as(found, cursor, damage, layout);
  }
  return perhaps_loadable(examine_misnamed(content_named(promised), found, head, cursor, damage));
}

// Several models may share such a file, so it can be longer than one of them needs.
Structure examine_tensor_data(const Bytes& file, const TensorLayout& layout, const Ranges& damage) {
  Structure structure = examine(file, ModelFormat::tensor_data);
  const std::uint64_t end = layout.tensors.empty() ? 0 : layout.tensors.back().end;
  if (structure.fault.empty() && file.size < end) {
    structure = truncated(
        fmt::format("the file is truncated: it is {} short of the {} that its ONNX file needs",
                    format_size(end - file.size), format_size(end)),
        end);
    structure.damaged_tensors = names_touched_by(damage, layout);
  }
  return structure;
}

}  // namespace blobcheck::formats
