#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace blobcheck {

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;
constexpr std::uint64_t kGiB = 1024 * kMiB;
constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

// "96 bytes", "1.9 GiB".
std::string format_size(std::uint64_t bytes);
// "0.61 s", "3 min 05 s".
std::string format_seconds(double seconds);
// "1 blob", "2 blobs".
std::string counted(std::uint64_t count, std::string_view noun);
// "2026-12-25T03:00:00Z", from seconds since 1970.
std::string format_time(std::int64_t seconds);

std::optional<std::int64_t> parse_time(std::string_view text);
// "500ms", "60s", "5m", "2h", "30d"; a bare number is seconds.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);
// "200M"; K, M and G are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);
// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_count(std::string_view text);

}  // namespace blobcheck
