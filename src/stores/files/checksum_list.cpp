#include "stores/files/checksum_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "formats/placeholders.h"
#include "stores/files/algorithm_names.h"
#include "stores/metadata.h"

namespace blobcheck::stores::files {
namespace {

constexpr std::size_t kLongestLabel = 16;
constexpr std::size_t kShortestChecksum = 32;
// In a name, a backslash and each of these letters stands for the character below it.
constexpr std::string_view kEscapeLetters = "\\nr";
constexpr std::string_view kEscapedCharacters = "\\\n\r";

// Without a branch for each digit, since a list may have 50 million.
bool is_hex(std::string_view text) {
  unsigned others = 0;
  for (const char letter : text) {
    const auto digit = static_cast<unsigned char>(letter - '0');
    const auto lower = static_cast<unsigned char>((letter | 0x20) - 'a');
    others |= static_cast<unsigned>(digit > 9) & static_cast<unsigned>(lower > 5);
  }
  return others == 0;
}

struct Fields {
  std::string_view hex;
  std::string_view name;
  std::string_view label;  // Empty unless the line names its algorithm.
};

bool is_label(std::string_view text) {
  return text.size() <= kLongestLabel && (algorithm_called(text) || names_foreign_algorithm(text));
}

bool has_checksum_length(std::string_view hex) {
  return hex.size() == 64 || hex.size() == 128 || hex.size() == 40 || hex.size() == 32;
}

bool fits_its_label(const Fields& fields) {
  if (fields.label.empty()) {
    return true;
  }
  const auto algorithm = algorithm_called(fields.label);
  return algorithm && Digest::from_hex(*algorithm, fields.hex);
}

// "SHA256 (name) = hex", or "SHA2-256(name)= hex".
std::optional<Fields> tagged_fields(std::string_view line) {
  const std::size_t open = line.find('(');
  const std::size_t close = open == std::string_view::npos ? open : line.rfind(')');
  if (close == std::string_view::npos || open >= close) {
    return std::nullopt;
  }
  const std::string_view tag = trimmed(line.substr(0, open));
  const std::string_view rest = trimmed(line.substr(close + 1));
  if (!rest.starts_with('=') || !is_label(tag)) {
    return std::nullopt;
  }
  return Fields{trimmed(rest.substr(1)), line.substr(open + 1, close - open - 1), tag};
}

// "hex  name", "hex *name", "hex name" or "hex".
Fields plain_fields(std::string_view line) {
  const std::size_t gap = std::min({line.find(' '), line.find('\t'), line.size()});
  std::string_view name = line.substr(std::min(gap + 1, line.size()));
  if (name.starts_with(' ') || name.starts_with('*')) {
    name.remove_prefix(1);
  }
  return {line.substr(0, gap), trimmed(name).empty() ? "" : name};
}

// The same after "sha256:", "SHA256: ", "SHA256 = " or "SHA256 ".
Fields labelled_fields(std::string_view line) {
  constexpr std::string_view kGap = ":= \t";
  const std::size_t end = line.substr(0, kLongestLabel + 1).find_first_of(kGap);
  if (end == std::string_view::npos || !is_label(line.substr(0, end))) {
    return plain_fields(line);
  }
  Fields fields =
      plain_fields(line.substr(std::min(line.find_first_not_of(kGap, end), line.size())));
  fields.label = line.substr(0, end);
  return fields;
}

void refuse_failed_download(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kKiB);
  if (formats::is_web_page(head)) {
    throw InvalidMetadata(
        "it is a web page, not a checksum list: the download saved a sign-in, error or preview "
        "page. Download the raw file");
  }
  if (formats::as_lfs_pointer(head)) {
    throw InvalidMetadata(
        "it is a Git LFS pointer, not the checksum list itself: run `git lfs pull` in its clone");
  }
}

std::optional<std::string> unescaped(std::string_view name) {
  std::string plain;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] != '\\') {
      plain += name[at];
    } else if (++at < name.size() && kEscapeLetters.find(name[at]) != std::string_view::npos) {
      plain += kEscapedCharacters[kEscapeLetters.find(name[at])];
    } else {
      return std::nullopt;
    }
  }
  return plain;
}

// `line` has the number and the extent of `text`.
void add_line(ChecksumList& list, std::string_view text, ListLine line, const NameFilter& keeps) {
  const bool is_escaped = text.starts_with('\\');
  const std::string_view rest = text.substr(is_escaped ? 1 : 0);
  Fields fields = tagged_fields(rest).value_or(labelled_fields(rest));
  const std::optional<std::string> name = is_escaped ? unescaped(fields.name) : "";
  const bool has_checksum = fields.hex.size() >= kShortestChecksum && is_hex(fields.hex);
  // A carriage return within it is the line end of an old Mac, and the rest is no part of a name.
  if (!has_checksum || !name || text.find('\r') != std::string_view::npos) {
    list.add_fault(line.number, R"(is not a checksum and a name, as sha256sum writes them: "{}")",
                   text);
    return;
  }
  if (!fields.label.empty() && !algorithm_called(fields.label)) {
    ++list.foreign_lines;
    return;
  }
  if (!fits_its_label(fields)) {
    list.add_fault(line.number, R"(has a checksum of another length than its label says: "{}")",
                   text);
    return;
  }
  if (!has_checksum_length(fields.hex)) {
    list.add_fault(line.number,
                   R"(has a checksum of another length than MD5, SHA-1, SHA-256 or SHA-512: "{}")",
                   text);
    return;
  }
  if (is_escaped) {
    fields.name = *name;
  }
  if (!keeps || keeps(fields.name)) {
    line.digest = digest_by_length(fields.hex).value();
    line.name = fields.name;
    list.lines.push_back(std::move(line));
  }
}

}  // namespace

bool is_checksum_list(std::string_view file_name) {
  return list_name_of(file_name).has_value();
}

std::string BadLine::message() const {
  return fmt::format("line {} {}{}", number, problem,
                     more > 0 ? fmt::format(" (and {})", counted(more, "more bad line")) : "");
}

void ChecksumList::add_fault(std::size_t number, std::string_view problem,
                             std::string_view quoted) {
  constexpr std::size_t kMostQuoted = 100;
  const std::size_t earlier = fault ? fault->more + 1 : 0;
  if (!fault || number < fault->number) {
    fault = {number, fmt::format(fmt::runtime(problem), quoted.substr(0, kMostQuoted))};
  }
  fault->more = earlier;
}

ChecksumList parse_checksum_list(std::string_view bytes, const NameFilter& keeps) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  refuse_blank(bytes);
  if (bytes.find('\0') != std::string_view::npos) {
    throw InvalidMetadata(
        "it has zero bytes in it: a write was interrupted, or it was saved as UTF-16 or by "
        "sha256sum -z. A list must be UTF-8, with one line for each file");
  }
  refuse_failed_download(bytes);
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
    add_line(list, line, {number, {start, end - start}}, keeps);
  }
  return list;
}

std::optional<Digest> parse_typed_digest(std::string_view text) {
  const Fields fields = labelled_fields(trimmed(text));
  if (!fields.name.empty() || !fits_its_label(fields)) {
    return std::nullopt;
  }
  return digest_by_length(fields.hex);
}

std::string checksum_line(const Digest& digest, const StorePath& file) {
  // To sha256sum, "-" is standard input, and a name of blanks would be taken for none.
  const bool needs_dot = file.text() == "-" || trimmed(file.text()).empty();
  const std::string name = (needs_dot ? "./" : "") + file.text();
  std::string escaped;
  for (const char letter : name) {
    if (const std::size_t at = kEscapedCharacters.find(letter); at != std::string_view::npos) {
      escaped += {'\\', kEscapeLetters[at]};
    } else {
      escaped += letter;
    }
  }
  return fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", digest.hex, escaped);
}

}  // namespace blobcheck::stores::files
