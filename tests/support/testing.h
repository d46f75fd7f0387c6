#pragma once

// doctest, and how it shows our values when a check fails.
#include <doctest/doctest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "domain/digest.h"
#include "base/ranges.h"

namespace blobcheck {

inline std::ostream& operator<<(std::ostream& out, const Digest& digest) {
  return out << digest.text();
}

inline std::ostream& operator<<(std::ostream& out, const ByteRange& range) {
  return out << range.offset << '+' << range.length;
}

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
