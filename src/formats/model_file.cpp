#include "formats/model_file.h"

#include <algorithm>
#include <array>

#include "formats/cursor.h"
#include "formats/gguf.h"
#include "formats/gguf_header.h"
#include "formats/safetensors.h"
#include "formats/shapes.h"
#include "formats/stand_ins.h"
#include "formats/zip.h"

namespace blobcheck::formats {
namespace {

using about_formats::Content;
using Shape = Structure::Shape;

constexpr std::size_t kHeadBytes = 1024;
// Neither format can begin with this many zeros.
constexpr std::size_t kZeroHeaderBytes = 16;

// GGML's files from before GGUF, GGUF with its magic reversed, PowerInfer's GGUF, HDF5, NumPy, and
// the pickles that PyTorch wrote before it used zip.
bool begins_as_unread_format(std::string_view head) {
  constexpr std::array<std::string_view, 12> kMagics{
      "lmgg",    "fmgg",      "tjgg",     "algg",     "FUGG",     "PWRI",
      "\x89HDF", "\x93NUMPY", "\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"};
  return std::any_of(kMagics.begin(), kMagics.end(),
                     [&](std::string_view magic) { return head.starts_with(magic); });
}

Content content_of(std::string_view head, ModelFormat promised) {
  if (head.starts_with(kGgufMagic)) {
    return Content::gguf;
  }
  if (begins_as_safetensors(head)) {
    return Content::safetensors;
  }
  if (begins_as_zip(head)) {
    return Content::zip;
  }
  if (is_text(head)) {
    return Content::text;
  }
  // With the name to go by, the brace is enough, however wrong the length before it.
  const bool has_brace = head.size() > kSafetensorsPrefix && head[kSafetensorsPrefix] == '{';
  return promised == ModelFormat::safetensors && has_brace ? Content::safetensors : Content::other;
}

Structure examine_as(Content content, Cursor& cursor, const Ranges& damage) {
  switch (content) {
    case Content::gguf:
      return examine_gguf(cursor, damage);
    case Content::safetensors:
      return examine_safetensors(cursor, damage);
    case Content::zip:
      return examine_zip(cursor.file());
    case Content::text:
    case Content::other:
      break;
  }
  return unknown();
}

// For a file that does not begin as its name promises.
Structure examine_misnamed(about_formats::WrongContent content, std::string_view head,
                           Cursor& cursor, const Ranges& damage) {
  if (head.empty()) {
    return perhaps_loadable(truncated(about_formats::Plain::empty));
  }
  const bool ends_before_magic = content.promised == Content::gguf
                                     ? kGgufMagic.starts_with(head)
                                     : head.size() <= kSafetensorsPrefix;
  if (ends_before_magic) {
    return perhaps_loadable(truncated(about_formats::EndsInHeader{head.size()}));
  }
  if (content.found == Content::text || content.found == Content::other) {
    return begins_as_unread_format(head) ? unknown() : perhaps_loadable(malformed(content));
  }
  // People rename a model so that a program lists it, and some programs go by the content.
  Structure actual = examine_as(content.found, cursor, damage);
  Structure structure = actual.fault.empty() ? unknown() : perhaps_loadable(malformed(content));
  structure.damaged_tensors = std::move(actual.damaged_tensors);
  return structure;
}

}  // namespace

Structure examine(const Bytes& file, ModelFormat promised, const Ranges& damage) {
  Cursor cursor(file);
  const std::string head(cursor.ahead(kHeadBytes).substr(0, kHeadBytes));
  if (const auto pointer = as_lfs_pointer(head)) {
    Structure structure = malformed(*pointer);
    structure.is_lfs_pointer = true;
    return structure;
  }
  if (promised == ModelFormat::archive) {
    return begins_as_zip(head) ? examine_zip(file) : Structure{.shape = Shape::no_model};
  }
  if (is_web_page(head)) {
    return malformed(about_formats::Plain::web_page);
  }
  if (!head.empty() && is_all_zeros(std::string_view(head).substr(0, kZeroHeaderBytes))) {
    return {.shape = Shape::zero_header,
            .fault = about_formats::Plain::zero_header,
            .is_unloadable = promised != ModelFormat::any};
  }
  const Content found = content_of(head, promised);
  const Content named = promised == ModelFormat::gguf ? Content::gguf : Content::safetensors;
  if (promised == ModelFormat::any || found == named) {
    return examine_as(found, cursor, damage);
  }
  return examine_misnamed({named, found}, head, cursor, damage);
}

}  // namespace blobcheck::formats
