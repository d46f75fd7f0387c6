#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/escape.h"
#include "base/shell.h"
#include "base/text.h"
#include "base/units.h"
#include "fuzz/targets.h"

namespace blobcheck::fuzz {
namespace {

// The JSON library's decoder is a second opinion.
bool is_utf8(const std::string& text) {
  const nlohmann::json value = text;
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore) ==
         value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Reads a line as bash would, and refuses what it would expand or run.
std::vector<std::string> words_for_shell(std::string_view line) {
  enum class Quote : std::uint8_t { none, single, dollar } quote = Quote::none;
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\'') {
      quote = quote == Quote::none ? Quote::single : Quote::none;
    } else if (quote == Quote::none && line.substr(at, 2) == "$'") {
      quote = Quote::dollar;
      ++at;
    } else if (quote == Quote::dollar && line.substr(at, 2) == "\\x") {
      words.back() += static_cast<char>(std::stoi(std::string(line.substr(at + 2, 2)), {}, 16));
      at += 3;
    } else if (quote != Quote::single && line[at] == '\\') {
      words.back() += line.at(++at);
      require(line[at] == '\\' || line[at] == '\'', "no other escape is used");
    } else if (quote == Quote::none && line[at] == ' ') {
      words.emplace_back();
    } else {
      require(quote != Quote::none ||
                  std::string_view("\"`$&|;<>(){}[]*?!#~=").find(line[at]) == std::string::npos,
              "what a shell acts on is quoted");
      words.back() += line[at];
    }
  }
  require(quote == Quote::none, "every quote is closed");
  return words;
}

}  // namespace

bool escaping(std::string_view input) {
  const std::string text(input);
  require(is_utf8(valid_utf8(text)), "valid_utf8 gives UTF-8");
  require((valid_utf8(text) == text) == is_utf8(text), "valid_utf8 changes only what is not UTF-8");
  const std::string shown = printable(text);
  require(is_utf8(shown) && printable(shown) == shown, "what is printable stays as it is");
  require(std::none_of(shown.begin(), shown.end(),
                       [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }),
          "no control character is printable");
  require(percent_decoded(percent_encoded(text)) == text, "percent-encoding reads back");
  require(percent_decoded(input).size() <= text.size(), "percent-decoding adds nothing");

  const auto parts = split(text, '\0');
  const std::vector<std::string> words(parts.begin(), parts.end());
  const std::string line = shell_line(words, Shell::posix);
  require(printable(line) == line, "a command is printable");
  require(words_for_shell(line) == words, "a shell reads a command back word for word");
  return shown == text;
}

bool units(std::string_view input) {
  const auto duration = parse_duration(input);
  const auto size = parse_size(input);
  const auto count = parse_count(input);
  const auto time = parse_time(input);
  require(!duration || duration->count() >= 0, "no duration is negative");
  require(!size || *size < (1ULL << 62U), "a size leaves room for sums");
  require(!time || parse_time(format_time(*time)).value_or(*time) == *time, "a time reads back");
  if (count) {
    require(input.ends_with(std::to_string(*count)), "a count is its digits");
    require(format_size(*count).size() <= 10, "a size is shown in few letters");
    require(*count > 1'000'000 || (size == count && duration == std::chrono::seconds(*count)),
            "a bare number is bytes or seconds");
  }
  return duration || size || count || time;
}

}  // namespace blobcheck::fuzz
