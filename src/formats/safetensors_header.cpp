#include "formats/safetensors_header.h"

#include <fmt/core.h>

#include <cstdint>
#include <streambuf>
#include <string>

#include "base/units.h"
#include "formats/cursor.h"
#include "formats/json.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

// The JSON from a cursor up to `end`, for a parser that keeps each token in memory: runs of white
// space are one blank, and a very long string is "...". Any other endless token ends the text.
class JsonFeed : public std::streambuf {
 public:
  JsonFeed(Cursor& cursor, std::uint64_t end) : cursor_(cursor), end_(end) {}

  // Whether the parser came to such an early end.
  [[nodiscard]] bool gave_up() const { return gave_up_; }
  // An offset in the file shortly before what the parser took last.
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

constexpr std::size_t kMaxStringBytes = 4 * kKiB;
constexpr std::size_t kMaxBytesBetweenStrings = kMiB;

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

class EntryCollector final : public JsonVisitor {
 public:
  explicit EntryCollector(const std::function<void(const SafetensorsEntry&)>& visit)
      : visit_(visit) {}

  std::vector<std::string> data_hashes;

  void key(std::string& text) override {
    if (depth_ == kInHeader) {
      entry_.name = text;
      entry_.has_tensor_fields = false;
      entry_.dtype.reset();
      entry_.elements.reset();
      entry_.offsets.clear();
      field_ = Field::other;
    } else if (depth_ == kInEntry && entry_.name == "__metadata__") {
      const bool is_hash = text == "sshs_model_hash" || text == "modelspec.hash_sha256";
      field_ = is_hash && data_hashes.size() < 2 ? Field::data_hash : Field::other;
    } else if (depth_ == kInEntry) {
      field_ = field_named(text);
      entry_.has_tensor_fields |= field_ != Field::other;
    }
  }

  void string(std::string& text) override {
    if (depth_ == kInEntry && field_ == Field::dtype) {
      entry_.dtype = text;
    } else if (depth_ == kInEntry && field_ == Field::data_hash) {
      data_hashes.push_back(text);
    } else {
      other_value();
    }
  }

  void count(std::uint64_t number) override {
    if (depth_ == kInField && field_ == Field::shape && entry_.elements) {
      entry_.elements = capped_product(*entry_.elements, number);
      if (entry_.shape.size() < kMostDimensions) {
        entry_.shape.push_back(number);
      }
    } else if (depth_ == kInField && field_ == Field::offsets && entry_.offsets.size() < 2) {
      entry_.offsets.push_back(number);
    } else {
      other_value();
    }
  }

  void begin_array() override {
    if (depth_ == kInEntry && field_ == Field::shape) {
      entry_.elements = 1;
      entry_.shape.clear();
    }
    enter();
  }

  void begin_object() override { enter(); }
  void end_array() override { leave(); }
  void end_object() override { leave(); }

  // A value has ended that no field takes. It ends an entry, or spoils the list that it is in.
  void other_value() override {
    if (depth_ == kInHeader && entry_.name != "__metadata__") {
      visit_(entry_);
    } else if (depth_ == kInField) {
      if (field_ == Field::shape) {
        entry_.elements.reset();
      } else if (field_ == Field::offsets) {
        entry_.offsets.clear();
      }
      field_ = Field::other;
    }
  }

 private:
  enum class Field : std::uint8_t { dtype, shape, offsets, data_hash, other };
  static constexpr int kInHeader = 1;
  static constexpr int kInEntry = 2;
  static constexpr int kInField = 3;
  static constexpr int kMaxDepth = 100;
  static constexpr std::size_t kMostDimensions = 8;

  static Field field_named(std::string_view name) {
    if (name == "dtype") {
      return Field::dtype;
    }
    if (name == "shape") {
      return Field::shape;
    }
    return name == "data_offsets" ? Field::offsets : Field::other;
  }

  void enter() {
    if (depth_ == kMaxDepth) {
      throw EarlyAnswer{nested_too_deeply(kMaxDepth)};
    }
    ++depth_;
  }

  void leave() {
    --depth_;
    other_value();
  }

  const std::function<void(const SafetensorsEntry&)>& visit_;
  SafetensorsEntry entry_;
  Field field_ = Field::other;
  int depth_ = 0;
};

}  // namespace

std::vector<std::string> for_each_entry(Cursor& cursor, std::uint64_t end,
                                        const std::function<void(const SafetensorsEntry&)>& visit) {
  JsonFeed feed(cursor, end);
  EntryCollector collector(visit);
  // What follows the object is padding, and not every writer pads with blanks.
  if (!visit_first_json_value(feed, collector)) {
    return std::move(collector.data_hashes);
  }
  if (feed.gave_up()) {
    throw EarlyAnswer{unknown()};
  }
  throw EarlyAnswer{
      malformed(fmt::format("its header is corrupt, or does not have the length that it declares: "
                            "the JSON is invalid near byte {}",
                            feed.piece_offset()))};
}

}  // namespace blobcheck::formats
