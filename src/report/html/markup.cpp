#include "report/html/markup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/units.h"

namespace blobcheck::report::html {

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (c == '&' || c == '<' || c == '>' || c == '"') {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string element(std::string_view tag, std::string_view style_class, std::string_view text) {
  if (text.empty()) {
    return "";
  }
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     style_class.empty() ? "" : fmt::format(" class=\"{}\"", style_class),
                     escaped(text));
}

std::string badge(std::string_view tone, std::string_view word) {
  return element("span", fmt::format("badge {}", tone), word);
}

std::string readable_time(std::int64_t seconds) {
  std::string text = format_time(seconds);
  std::replace(text.begin(), text.end(), 'T', ' ');
  return text.substr(0, text.rfind(':')) + " UTC";
}

std::string left_out(std::size_t count, std::string_view noun) {
  if (count == 0) {
    return "";
  }
  return element("p", "faint",
                 "Not shown: " + counted(count, noun) + ". The JSON report lists everything.");
}

}  // namespace blobcheck::report::html
