#include "stores/files/checksum_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <variant>

#include "base/text.h"
#include "domain/messages/stores.h"
#include "stores/invalid_metadata.h"

namespace blobcheck::stores::files {
namespace {

using LineFault = about_models::BadLine::Cause;

constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
constexpr std::size_t kShortestChecksum = 32;

struct Fields {
  std::string_view hex;
  std::string_view name;
};

// "SHA256 (name) = hex", or "SHA2-256(name)= hex".
std::optional<Fields> tagged_fields(std::string_view line) {
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(')');
  if (close == std::string_view::npos || open >= close) {
    return std::nullopt;
  }
  const std::string_view tag = trimmed(line.substr(0, open));
  const std::string_view rest = trimmed(line.substr(close + 1));
  if (!rest.starts_with('=') || (tag != "SHA256" && tag != "SHA2-256")) {
    return std::nullopt;
  }
  return Fields{trimmed(rest.substr(1)), line.substr(open + 1, close - open - 1)};
}

// "hex  name", "hex *name", "hex name" or "hex".
Fields plain_fields(std::string_view line) {
  const std::size_t gap = std::min(line.find_first_of(" \t"), line.size());
  std::string_view name = line.substr(std::min(gap + 1, line.size()));
  if (name.starts_with(' ') || name.starts_with('*')) {
    name.remove_prefix(1);
  }
  return {line.substr(0, gap), trimmed(name).empty() ? "" : name};
}

std::optional<std::string> unescaped(std::string_view name) {
  constexpr std::string_view kLetters = "\\nr";
  constexpr std::string_view kMeanings = "\\\n\r";
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] != '\\') {
      plain += name[at];
    } else if (++at < name.size() && kLetters.find(name[at]) != std::string_view::npos) {
      plain += kMeanings[kLetters.find(name[at])];
    } else {
      return std::nullopt;
    }
  }
  return plain;
}

std::variant<ListLine, LineFault> parse_line(std::string_view line) {
  const bool is_escaped = line.starts_with('\\');
  line.remove_prefix(is_escaped ? 1 : 0);
  const Fields fields = tagged_fields(line).value_or(plain_fields(line));
  const auto digest = Digest::from_hex(Algorithm::sha256, lower_case(fields.hex));
  const auto name = is_escaped ? unescaped(fields.name) : std::string(fields.name);
  // A carriage return within it is the line end of an old Mac, and the rest is no part of a name.
  if (digest && name && line.find('\r') == std::string_view::npos) {
    return ListLine{.digest = *digest, .name = *name};
  }
  const bool is_hex = fields.hex.size() >= kShortestChecksum &&
                      fields.hex.find_first_not_of(kHexDigits) == std::string_view::npos;
  return is_hex && !digest ? LineFault::other_algorithm : LineFault::no_checksum;
}

void require_text(std::string_view bytes) {
  if (bytes.empty()) {
    throw InvalidMetadata(about_stores::Plain::empty);
  }
  if (bytes.find_first_not_of('\0') == std::string_view::npos) {
    throw InvalidMetadata(about_stores::Plain::all_zero);
  }
  if (bytes.find('\0') != std::string_view::npos) {
    throw InvalidMetadata(about_models::Plain::list_has_zeros);
  }
}

}  // namespace

bool is_checksum_list(std::string_view file_name) {
  return file_name == kListName ||
         (file_name.ends_with(kSidecarEnding) && !file_name.starts_with('.'));
}

void ChecksumList::add_fault(LineFault cause, std::size_t number, std::string_view text) {
  constexpr std::size_t kMostQuoted = 100;
  const std::size_t earlier = fault ? fault->more + 1 : 0;
  if (!fault || number < fault->number) {
    fault = {cause, number, std::string(text.substr(0, kMostQuoted))};
  }
  fault->more = earlier;
}

ChecksumList parse_checksum_list(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  require_text(bytes);
  ChecksumList list;
  std::size_t start = bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (std::size_t number = 1, end = 0; start < bytes.size(); ++number, start = end) {
    end = std::min(bytes.find('\n', start), bytes.size() - 1) + 1;
    std::string_view line = bytes.substr(start, end - start);
    line = line.substr(0, line.find_last_not_of("\r\n") + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty() || (line.starts_with('#') && line.find('\r') == std::string_view::npos)) {
      continue;
    }
    auto parsed = parse_line(line);
    if (auto* const good = std::get_if<ListLine>(&parsed)) {
      list.lines.push_back(
          {number, {start, end - start}, std::move(good->digest), std::move(good->name)});
    } else {
      list.add_fault(std::get<LineFault>(parsed), number, line);
    }
  }
  return list;
}

std::string checksum_line(const Digest& digest, const StorePath& file) {
  // To sha256sum, "-" is standard input, and a name of blanks would be taken for none.
  const bool needs_dot = file.text() == "-" || trimmed(file.text()).empty();
  std::string name = (needs_dot ? "./" : "") + file.text();
  const bool needs_escapes = name.find_first_of("\\\n\r") != std::string::npos;
  boost::replace_all(name, "\\", "\\\\");
  boost::replace_all(name, "\n", "\\n");
  boost::replace_all(name, "\r", "\\r");
  return fmt::format("{}{}  {}\n", needs_escapes ? "\\" : "", digest.hex, name);
}

}  // namespace blobcheck::stores::files
