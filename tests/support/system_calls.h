#pragma once

#include <optional>
#include <string>

// What Scratch needs, and the C++ library lacks.
namespace blobcheck::test {

// Throws on Windows.
void make_named_pipe(const std::string& path);
void set_variable(const char* name, const std::optional<std::string>& value);

}  // namespace blobcheck::test
