#pragma once

#include <string>
#include <string_view>

// Names in a store are arbitrary bytes. These keep them text, wherever they are shown.
namespace blobcheck {

// With each byte that is not UTF-8 spelled \xNN.
std::string valid_utf8(std::string_view text);

// The same, and also for characters that would steer a terminal or reorder a line.
std::string printable(std::string_view text);

// In ASCII, whatever the locale.
bool is_alphanumeric_or(char letter, std::string_view others);

// For the path of a URL: everything but unreserved characters and "/" as %NN.
std::string percent_encoded(std::string_view text);
std::string percent_decoded(std::string_view text);

// Whether a token can be sent in an HTTP header: it is visible ASCII, and not empty.
bool fits_in_header(std::string_view token);

}  // namespace blobcheck
