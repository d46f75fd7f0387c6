#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "domain/report.h"

// What page.cpp and store.cpp share.
namespace blobcheck::report::html {

// Any bytes as the text of an element, or of an attribute in double quotes.
std::string escaped(std::string_view text);

// An element that holds `text`, escaped. Nothing if there is no text.
std::string element(std::string_view tag, std::string_view style_class, std::string_view text);

// A coloured word. `tone` is "good", "bad", "unsure" or "plain".
std::string badge(std::string_view tone, std::string_view word);

// "2026-12-25 03:00 UTC", from seconds since 1970.
std::string readable_time(std::int64_t seconds);

// Says that `count` of `noun` are not on the page. Nothing for 0.
std::string left_out(std::size_t count, std::string_view noun);

std::string_view tone_of(Verdict verdict);
// Not "good" above a model that was not checked, whatever the verdict.
std::string_view tone_of(const StoreReport& store);

// The first and the last give nothing unless the report is a watch's.
std::string recent_repairs(const Report& report);  // It ends the headline.
std::string upkeep_of(const StoreReport& store);
std::string history_section(const Report& report);

// No list in the section is longer than `most`, or ten times that for models.
std::string store_section(const StoreReport& store, const Report& report, std::size_t id,
                          std::size_t most);

}  // namespace blobcheck::report::html
