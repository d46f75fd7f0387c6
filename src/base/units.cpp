#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <initializer_list>
#include <sstream>

#include "base/text.h"

namespace blobcheck {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

std::optional<double> parse_scaled(std::string_view text, std::initializer_list<Unit> units) {
  // Leaves room to add a clock's reading in nanoseconds.
  constexpr double kLargest = 4e18;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  // Apple's library has no from_chars for fractions before macOS 26.
  std::istringstream stream{std::string(digits)};
  stream.imbue(std::locale::classic());
  double number = 0;
  const bool is_number = stream >> number && stream.eof();
  for (const Unit& unit : units) {
    if (is_number && unit.suffix == text.substr(digits.size()) &&
        number * unit.factor <= kLargest) {
      return number * unit.factor;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string format_size(std::uint64_t bytes) {
  if (bytes < kKiB) {
    return counted(bytes, "byte");
  }
  constexpr std::array<std::string_view, 6> kNames{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1023.95; ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.1f} {}", amount, kNames.at(unit));
}

std::string format_seconds(double seconds) {
  if (seconds < 60) {
    return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  }
  const auto whole = static_cast<std::uint64_t>(std::min(seconds, 1e15));
  if (whole < 3600) {
    return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  }
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_time(std::int64_t seconds) {
  using namespace std::chrono;
  const sys_seconds time{std::chrono::seconds(seconds)};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != format_time(0).size()) {
    return std::nullopt;
  }
  const auto field = [&](std::size_t start, std::size_t digits) {
    return static_cast<int>(parse_count(text.substr(start, digits)).value_or(0));
  };
  const sys_seconds time = sys_days(year(field(0, 4)) / field(5, 2) / field(8, 2)) +
                           hours(field(11, 2)) + minutes(field(14, 2)) + seconds(field(17, 2));
  const std::int64_t count = time.time_since_epoch().count();
  return format_time(count) == text ? std::optional(count) : std::nullopt;
}

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  const auto nanos = parse_scaled(
      text, {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}});
  if (!nanos) {
    return std::nullopt;
  }
  return std::chrono::nanoseconds(static_cast<std::int64_t>(*nanos));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto bytes =
      parse_scaled(lower_case(text), {{"", 1}, {"k", kKiB}, {"m", kMiB}, {"g", kGiB}});
  if (!bytes) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(*bytes);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || rest != end) {
    return std::nullopt;
  }
  return count;
}

}  // namespace blobcheck
