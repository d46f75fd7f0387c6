#pragma once

#include <string>
#include <string_view>
#include <vector>

// Names in a store are arbitrary bytes. These keep them text, wherever they are shown.
namespace blobcheck {

// With each byte that is not UTF-8 spelled \xNN.
std::string valid_utf8(std::string_view text);

// The same, and also for characters that would steer a terminal or reorder a line.
std::string printable(std::string_view text);

// One line that a shell reads back as exactly these words.
std::string shell_line(const std::vector<std::string>& words);

// For the path of a URL: everything but unreserved characters and "/" as %NN.
std::string percent_encoded(std::string_view text);
std::string percent_decoded(std::string_view text);

// Whether a token can be sent in an HTTP header: it is visible ASCII, and not empty.
bool fits_in_header(std::string_view token);

}  // namespace blobcheck
