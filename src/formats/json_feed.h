#pragma once

#include <cstdint>
#include <streambuf>
#include <string>

#include "formats/cursor.h"

namespace blobcheck::formats {

// The JSON from a cursor up to `end`, for a parser that keeps each token in memory: runs of white
// space are one blank, and a very long string is "...". Any other endless token ends the text.
class JsonFeed : public std::streambuf {
 public:
  JsonFeed(Cursor& cursor, std::uint64_t end) : cursor_(cursor), end_(end) {}

  // Whether the parser came to such an early end.
  [[nodiscard]] bool gave_up() const { return gave_up_; }
  // A place in the file shortly before what the parser took last.
  [[nodiscard]] std::uint64_t piece_offset() const { return piece_offset_; }

 private:
  int_type underflow() override;
  std::string_view ahead();
  void copy_up_to_string();
  void copy_string();

  Cursor& cursor_;
  std::uint64_t end_;
  std::string piece_;
  std::uint64_t piece_offset_ = 0;
  bool is_cut_off_ = false;
  bool gave_up_ = false;
};

}  // namespace blobcheck::formats
