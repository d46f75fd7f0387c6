#pragma once

// doctest, and how it shows our values when a check fails.
#include <doctest/doctest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/ranges.h"
#include "domain/digest.h"
#include "domain/failure.h"
#include "domain/finding.h"

namespace blobcheck {

inline std::ostream& operator<<(std::ostream& out, const Digest& digest) {
  return out << digest.text();
}

inline std::ostream& operator<<(std::ostream& out, const ByteRange& range) {
  return out << range.offset << '+' << range.length;
}

inline std::ostream& operator<<(std::ostream& out, const StorePath& path) {
  return out << path.shown();
}

// The sentence of the Failure that `work` throws, or nothing if it throws none.
template <typename Work>
std::string failure_of(const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    return failure.message();
  }
  return {};
}

// For a test of links, pipes or names that Windows, or Wine, cannot make, or of removing a file
// that is open. scripts/try-windows says how many these are.
inline doctest::skip needs_posix() {
  return {kIsWindows};
}

#ifdef _WIN32
#define POSIX_SUBCASE(name) if constexpr (false)
#else
#define POSIX_SUBCASE(name) SUBCASE(name)
#endif

using Texts = std::vector<std::string>;

}  // namespace blobcheck

template <typename Value>
struct doctest::StringMaker<std::vector<Value>> {
  static String convert(const std::vector<Value>& values) {
    String text = "[";
    for (const Value& value : values) {
      text += toString(value) + " ";
    }
    return text + "]";
  }
};

template <typename Value>
struct doctest::StringMaker<std::optional<Value>> {
  static String convert(const std::optional<Value>& value) {
    return value ? toString(*value) : "nothing";
  }
};
