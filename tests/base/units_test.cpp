#include "base/units.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("a size is shown in the largest unit that keeps it under 1024") {
  CHECK(format_size(1) == "1 byte");
  CHECK(format_size(1023) == "1023 bytes");
  CHECK(format_size(1024) == "1.0 KiB");
  CHECK(format_size(kMiB - 1) == "1.0 MiB");
  CHECK(format_size(2019393189) == "1.9 GiB");
  CHECK(format_size(~0ULL) == "16.0 EiB");
}

TEST_CASE("a time span is shown in seconds, minutes or hours") {
  CHECK(format_seconds(0.612) == "0.61 s");
  CHECK(format_seconds(185) == "3 min 05 s");
  CHECK(format_seconds(7260) == "2 h 01 min");
}

TEST_CASE("a moment is written in UTC, and only that form is read back") {
  CHECK(format_time(1798167600) == "2026-12-25T03:00:00Z");
  CHECK(parse_time("2026-12-25T03:00:00Z") == 1798167600);
  CHECK_FALSE(parse_time("2026-12-25"));
  CHECK_FALSE(parse_time("2026-12-25T03:00:00Z and more"));
}

TEST_CASE("durations and sizes are read in each of their units") {
  using namespace std::chrono_literals;
  CHECK(parse_duration("500ms") == 500ms);
  CHECK(parse_duration("60") == 60s);
  CHECK(parse_duration("1.5s") == 1500ms);
  CHECK(parse_duration("5m") == 5min);
  CHECK(parse_duration("2h") == 2h);
  CHECK(parse_duration("30d") == 720h);
  CHECK(parse_size("7") == 7);
  CHECK(parse_size("1.5k") == 1536);
  CHECK(parse_size("200M") == 200 * kMiB);
  CHECK(parse_size("8G") == 8 * kGiB);
  CHECK(parse_count("18446744073709551615") == ~0ULL);
}

TEST_CASE("what is negative, too large or no number is no duration, size or count") {
  for (const char* text :
       {"", "m", "-1", " 1", "1 ", "1x", "1e3", "nan", "inf", "0x10", "18446744073709551616"}) {
    INFO(std::string(text));
    CHECK_FALSE(parse_duration(text));
    CHECK_FALSE(parse_size(text));
    CHECK_FALSE(parse_count(text));
  }
}

}  // namespace
}  // namespace blobcheck
