#include "formats/model_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "formats/cursor.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

std::string_view without_lead(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

std::optional<Structure> as_lfs_pointer(std::string_view head) {
  if (!head.starts_with("version https://git-lfs.github.com/spec/") &&
      !head.starts_with("version https://hawser.github.com/spec/")) {
    return std::nullopt;
  }
  std::optional<std::uint64_t> size;
  constexpr std::string_view kSizeKey = "size ";
  for (const std::string_view line : split(head, '\n')) {
    if (line.starts_with(kSizeKey)) {
      size = parse_count(trimmed(line.substr(kSizeKey.size())));
    }
  }
  Structure pointer =
      malformed(fmt::format("it is a Git LFS pointer, not the model{}: the repository was cloned "
                            "without Git LFS, or the pointer was downloaded instead of the file",
                            size ? " of " + format_size(*size) : ""));
  pointer.is_lfs_pointer = true;
  return pointer;
}

bool is_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](unsigned char byte) {
    return (byte >= ' ' && byte != 0xFF) || (byte >= '\t' && byte <= '\r');
  });
}

bool is_web_page(std::string_view head) {
  // The last is how object stores refuse a request.
  constexpr std::array<std::string_view, 8> kTags{"<!doctype html", "<html",   "<head",  "<body",
                                                  "<title",         "<script", "<meta ", "<error>"};
  head = without_lead(head);
  if (!head.starts_with('<') || !is_text(head)) {
    return false;
  }
  const std::string text = lower_case(head);
  return std::any_of(kTags.begin(), kTags.end(),
                     [&](std::string_view tag) { return text.find(tag) != std::string::npos; });
}

enum class Content : std::uint8_t { gguf, safetensors, zip, text, other };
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

std::string_view noun_for(Content format) {
  if (format == Content::zip) {
    return "a zip archive";
  }
  return format == Content::gguf ? "a GGUF file" : "a safetensors file";
}

Structure wrong_content(Content promised, Content found) {
  std::string fault;
  if (found == Content::text) {
    fault = fmt::format("it is text, not {}: the download may have saved an error message",
                        noun_for(promised));
  } else if (found == Content::other) {
    fault = fmt::format("it does not begin as {} does: its start is corrupt, or its name is wrong",
                        noun_for(promised));
  } else {
    fault = fmt::format("it is not {}: it begins as {}, and is not a valid one either",
                        noun_for(promised), noun_for(found));
  }
  return perhaps_loadable(malformed(fault));
}

// For a file that does not begin as its name promises.
Structure examine_misnamed(Content promised, Content found, std::string_view head, Cursor& cursor,
                           const Ranges& damage) {
  if (head.empty()) {
    return perhaps_loadable(truncated("the file is empty: its download or copy never began"));
  }
  const bool ends_before_magic =
      promised == Content::gguf ? kGgufMagic.starts_with(head) : head.size() <= kSafetensorsPrefix;
  if (ends_before_magic) {
    return perhaps_loadable(ends_in_header(head.size()));
  }
  if (found == Content::text || found == Content::other) {
    return begins_as_unread_format(head) ? unknown() : wrong_content(promised, found);
  }
  // People rename a model so that a program lists it, and some programs go by the content.
  Structure actual = examine_as(found, cursor, damage);
  Structure structure = actual.fault.empty() ? unknown() : wrong_content(promised, found);
  structure.damaged_tensors = std::move(actual.damaged_tensors);
  return structure;
}

}  // namespace

Structure examine(const Bytes& file, ModelFormat promised, const Ranges& damage) {
  Cursor cursor(file);
  const std::string head(cursor.ahead(kHeadBytes).substr(0, kHeadBytes));
  if (const auto pointer = as_lfs_pointer(head)) {
    return *pointer;
  }
  if (is_ambiguous(promised)) {
    return begins_as_zip(head) ? examine_zip(file) : Structure{.shape = Shape::no_model};
  }
  if (is_web_page(head)) {
    return malformed(
        "it is a web page, not a model: the download saved a sign-in, error or preview page");
  }
  if (!head.empty() && is_all_zeros(std::string_view(head).substr(0, kZeroHeaderBytes))) {
    return {
        .shape = Shape::zero_header,
        .fault =
            "there are zeros where its header should be: that part of the file was never written",
        .is_unloadable = promised != ModelFormat::any};
  }
  const Content found = content_of(head, promised);
  const Content named = promised == ModelFormat::gguf ? Content::gguf : Content::safetensors;
  if (promised == ModelFormat::any || found == named) {
    return examine_as(found, cursor, damage);
  }
  return examine_misnamed(named, found, head, cursor, damage);
}

}  // namespace blobcheck::formats
