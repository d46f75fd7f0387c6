#include "formats/json_feed.h"

#include "base/units.h"

namespace blobcheck::formats {
namespace {

constexpr std::size_t kMaxStringBytes = 4 * kKiB;
constexpr std::size_t kMaxBytesBetweenStrings = kMiB;

}  // namespace

// A piece is all that precedes a string, and the string.
JsonFeed::int_type JsonFeed::underflow() {
  gave_up_ = is_cut_off_;
  piece_.clear();
  piece_offset_ = cursor_.position();
  copy_up_to_string();
  if (!ahead().empty()) {
    copy_string();
  }
  setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
  return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_.front());
}

std::string_view JsonFeed::ahead() {
  if (is_cut_off_ || cursor_.position() >= end_) {
    return {};
  }
  return cursor_.ahead(1).substr(0, end_ - cursor_.position());
}

void JsonFeed::copy_up_to_string() {
  for (std::string_view text = ahead(); !text.empty(); text = ahead()) {
    const std::string_view plain = text.substr(0, text.find('"'));
    for (const char byte : plain) {
      if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') {
        piece_ += byte;
      } else if (piece_.empty() || piece_.back() != ' ') {
        piece_ += ' ';
      }
    }
    cursor_.skip(plain.size());
    is_cut_off_ = piece_.size() > kMaxBytesBetweenStrings;
    if (plain.size() < text.size()) {
      return;
    }
  }
}

void JsonFeed::copy_string() {
  piece_ += '"';
  cursor_.skip(1);
  const std::size_t start = piece_.size();
  bool is_escaped = false;
  bool is_closed = false;
  while (!is_closed && !ahead().empty()) {
    const std::string_view text = ahead();
    std::size_t used = 0;
    for (; used < text.size() && !is_closed; ++used) {
      if (text[used] == '\0') {  // Damage, which the parser is to see however long the string is.
        piece_ += '\0';
        cursor_.skip(used);
        end_ = cursor_.position();
        return;
      }
      is_closed = text[used] == '"' && !is_escaped;
      is_escaped = text[used] == '\\' && !is_escaped;
    }
    if (piece_.size() - start <= kMaxStringBytes) {
      piece_ += text.substr(0, used);
    }
    cursor_.skip(used);
  }
  if (is_closed && piece_.size() - start > kMaxStringBytes) {
    piece_.resize(start);
    piece_ += "...\"";
  }
}

}  // namespace blobcheck::formats
