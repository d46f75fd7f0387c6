#include "stores/metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include <array>
#include <span>
#include "base/escape.h"
#include "base/text.h"
#include "formats/model_file.h"

namespace blobcheck::stores {
namespace {

// A web page may have a byte-order mark too, so a brace must follow.
bool is_in_editors_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr std::array kStarts{"\xEF\xBB\xBF"sv, "\xFF\xFE"sv, "\xFE\xFF"sv, "\0{\0"sv};
  const bool is_little_endian =
      bytes.size() > 3 && bytes.starts_with("{\0"sv) && bytes[2] != '\0' && bytes[3] == '\0';
  return is_little_endian ||
         (std::ranges::any_of(kStarts, [&](auto start) { return bytes.starts_with(start); }) &&
          trimmed(ascii_part(bytes.substr(0, 64))).starts_with('{'));
}

void require_object_start(std::string_view bytes) {
  const std::string_view text = trimmed(bytes);
  refuse_blank(text);
  if (is_in_editors_encoding(bytes)) {
    throw InvalidMetadata(
        "it is not a JSON object: an editor saved it as UTF-16 or with a byte-order mark. Save it "
        "as UTF-8, with no such mark");
  }
  if (text.starts_with('{')) {
    return;
  }
  const formats::Structure structure =
      formats::examine(formats::bytes_in(std::as_bytes(std::span(bytes))), ModelFormat::companion);
  if (structure.is_unloadable && is_plain_text(text.substr(0, 1))) {
    throw InvalidMetadata(structure.fault);  // A web page or an LFS pointer.
  }
  throw InvalidMetadata(fmt::format(
      "it is not a JSON object: it {} \"{}\"",
      is_plain_text(text) ? "is text that starts with" : "starts with", text.substr(0, 16)));
}

void refuse_json_error(const std::optional<formats::JsonError>& error) {
  if (error) {
    throw InvalidMetadata(
        fmt::format("it is not valid JSON at byte {}: {}", error->offset, error->cause));
  }
}

void refuse_zeros(std::string_view bytes) {
  if (const std::size_t zero = bytes.find('\0'); zero != std::string_view::npos) {
    throw InvalidMetadata(fmt::format("it has zeros from byte {}: a write was interrupted", zero));
  }
}

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

// Gives the end of the run of bytes outside ASCII that starts there.
std::size_t clean_run(std::string& text, std::size_t at) {
  const std::string_view rest = std::string_view(text).substr(at);
  const std::string_view run(rest.begin(), std::ranges::find_if(rest, is_ascii));
  if (valid_utf8(run) != run) {
    text.replace(at, run.size(), run.size(), '?');
  }
  return at + run.size();
}

bool is_surrogate(std::string_view escape, std::string_view second_digits) {
  return escape.size() >= 6 && (escape.starts_with("\\ud") || escape.starts_with("\\uD")) &&
         second_digits.find(escape[3]) != std::string_view::npos;
}

// Gives the offset of the closing quote, or the end.
std::size_t clean_string(std::string& text, std::size_t at) {
  while (at < text.size() && text[at] != '"') {
    if (text[at] == '\\') {
      const std::string_view rest = std::string_view(text).substr(at);
      if (is_surrogate(rest, "89abAB") && is_surrogate(rest.substr(6), "cdefCDEF")) {
        at += 6;
      } else if (is_surrogate(rest, "89abcdefABCDEF")) {
        text[at + 2] = text[at + 3] = '0';
      }
      at += 2;
    } else {
      at = is_ascii(text[at]) ? at + 1 : clean_run(text, at);
    }
  }
  return at;
}

}  // namespace

InvalidMetadata not_a_digest(std::string_view text) {
  constexpr std::size_t kMostShown = 100;
  return InvalidMetadata(fmt::format("\"{}{}\" is not a digest", text.substr(0, kMostShown),
                                     text.size() > kMostShown ? "..." : ""));
}

std::string unsupported_digest(std::string_view digest) {
  return fmt::format(
      "it references {}, which was not checked: blobcheck does not support that algorithm", digest);
}

void refuse_blank(std::string_view bytes) {
  if (bytes.empty()) {
    throw InvalidMetadata("it is empty");
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw InvalidMetadata("every byte is zero, because a write was interrupted");
  }
}

JsonText first_json_object(std::string bytes) {
  require_object_start(bytes);
  int depth = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char letter = bytes[at];
    if (letter == '"') {
      at = clean_string(bytes, at + 1);
    } else if ((letter == '{' || letter == '[') && ++depth > kMaxJsonDepth) {
      throw InvalidMetadata(
          fmt::format("it is nested deeper than the limit of {} levels", kMaxJsonDepth));
    } else if ((letter == '}' || letter == ']') && --depth == 0) {
      const bool has_trailing_bytes = !trimmed(std::string_view(bytes).substr(at + 1)).empty();
      bytes.resize(at + 1);
      refuse_zeros(bytes);
      return {std::move(bytes), has_trailing_bytes};
    }
  }
  refuse_zeros(bytes);
  throw InvalidMetadata(
      "it ends in the middle of its JSON: it is truncated, or a quote is missing");
}

std::string only_json_object(std::string bytes) {
  JsonText text = first_json_object(std::move(bytes));
  if (text.has_trailing_bytes) {
    throw InvalidMetadata(kTrailingBytes);
  }
  return std::move(text.object);
}

void visit_metadata(std::string_view object, formats::JsonVisitor& visitor) {
  refuse_json_error(formats::visit_json(object, visitor));
}

formats::JsonValue parse_metadata(std::string bytes) {
  std::optional<formats::JsonError> error;
  formats::JsonValue value = formats::parse_json(only_json_object(std::move(bytes)), &error);
  refuse_json_error(error);
  return value;
}

std::string ascii_part(std::string_view bytes) {
  std::string text(bytes);
  std::erase_if(text, [](unsigned char byte) { return byte == 0 || byte >= 0x80; });
  return text;
}

bool is_plain_text(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return !trimmed(text).empty() && std::ranges::none_of(text, is_control) &&
         valid_utf8(text) == text;
}

std::optional<StorePath> path_below(std::string_view text) {
  StorePath path;
  for (const std::string_view name : split(text, '/')) {
    if (is_plain_name(name)) {
      path = path / name;
    } else if (!name.empty() && name != ".") {
      return std::nullopt;
    }
  }
  return text.starts_with('/') || path.is_top() ? std::nullopt : std::optional(path);
}

}  // namespace blobcheck::stores
