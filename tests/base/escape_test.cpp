#include "base/escape.h"

#include <algorithm>

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("text in any script is left as it is") {
  const std::string text = "caf\u00e9 \u6a21\u578b \U0001F600 \U0010FFFF a\\b";
  CHECK(valid_utf8(text) == text);
  CHECK(printable(text) == text);
}

TEST_CASE("each byte of a cut, overlong, surrogate or too large character is spelled out") {
  CHECK(valid_utf8("\xe6\xa8") == R"(\xe6\xa8)");
  CHECK(valid_utf8("\xc0\xaf") == R"(\xc0\xaf)");
  CHECK(valid_utf8("\xe0\x80\xaf") == R"(\xe0\x80\xaf)");
  CHECK(valid_utf8("\xed\xa0\x80") == R"(\xed\xa0\x80)");
  CHECK(valid_utf8("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");
}

TEST_CASE("what would steer a terminal or reorder a line is spelled out") {
  CHECK(printable("\x1b[2J\r\n\x7f") == R"(\x1b[2J\x0d\x0a\x7f)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");
  CHECK(printable(std::string{'\xe2', '\x80', '\xae'}) == R"(\xe2\x80\xae)");
}

TEST_CASE("any bytes become printable in one pass, and survive percent-encoding") {
  test::Random random(110);
  for (int round = 0; round < 300; ++round) {
    const std::string bytes = random.bytes(random.below(30));
    const std::string shown = printable(bytes);
    CHECK(printable(shown) == shown);
    CHECK(std::none_of(shown.begin(), shown.end(), [](unsigned char c) { return c < 0x20; }));
    CHECK(percent_decoded(percent_encoded(bytes)) == bytes);
  }
}

TEST_CASE("a percent sign that starts no escape is kept") {
  CHECK(percent_decoded("%zz%3a%4") == "%zz:%4");
}

TEST_CASE("a token fits in a header only if it is all visible ASCII") {
  CHECK(fits_in_header("hf_aZ09.-+/=!~"));
  for (const char* const token : {"", "a b", "a\r\nHost: b", "a\t", "a\x7f", "caf\u00e9"}) {
    CHECK_FALSE(fits_in_header(token));
  }
}

}  // namespace
}  // namespace blobcheck
