#include "formats/safetensors_header.h"

#include <istream>
#include <nlohmann/json.hpp>

#include "formats/json_feed.h"
#include "formats/numbers.h"
#include "formats/shapes.h"

namespace blobcheck::formats {
namespace {

// Takes the events of nlohmann's SAX parser.
class EntryCollector {
 public:
  explicit EntryCollector(const std::function<void(const SafetensorsEntry&)>& visit)
      : visit_(visit) {}

  bool key(std::string& text) {
    if (depth_ == kInHeader) {
      entry_.name = text;
      entry_.has_tensor_fields = false;
      entry_.dtype.reset();
      entry_.elements.reset();
      entry_.offsets.clear();
      field_ = Field::other;
    } else if (depth_ == kInEntry) {
      field_ = field_named(text);
      entry_.has_tensor_fields |= field_ != Field::other;
    }
    return true;
  }

  bool string(std::string& text) {
    if (depth_ == kInEntry && field_ == Field::dtype) {
      entry_.dtype = text;
      return true;
    }
    return other_value();
  }

  bool number_unsigned(std::uint64_t number) {
    if (depth_ == kInField && field_ == Field::shape && entry_.elements) {
      entry_.elements = capped_product(*entry_.elements, number);
    } else if (depth_ == kInField && field_ == Field::offsets && entry_.offsets.size() < 2) {
      entry_.offsets.push_back(number);
    } else {
      other_value();
    }
    return true;
  }

  bool start_array(std::size_t /*elements*/) {
    if (depth_ == kInEntry && field_ == Field::shape) {
      entry_.elements = 1;
    }
    return enter();
  }

  bool start_object(std::size_t /*members*/) { return enter(); }
  bool end_array() { return leave(); }
  bool end_object() { return leave(); }
  bool null() { return other_value(); }
  bool boolean(bool /*value*/) { return other_value(); }
  bool number_integer(std::int64_t /*negative*/) { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return other_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return other_value(); }
  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const nlohmann::json::exception& /*error*/) {
    return false;
  }

 private:
  enum class Field : std::uint8_t { dtype, shape, offsets, other };
  static constexpr int kInHeader = 1;
  static constexpr int kInEntry = 2;
  static constexpr int kInField = 3;
  static constexpr int kMaxDepth = 100;

  static Field field_named(std::string_view name) {
    if (name == "dtype") {
      return Field::dtype;
    }
    if (name == "shape") {
      return Field::shape;
    }
    return name == "data_offsets" ? Field::offsets : Field::other;
  }

  bool enter() {
    if (depth_ == kMaxDepth) {
      throw EarlyAnswer{unknown()};
    }
    ++depth_;
    return true;
  }

  bool leave() {
    --depth_;
    return other_value();
  }

  // A value has ended that no field takes. It ends an entry, or spoils the list that it is in.
  bool other_value() {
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
    return true;
  }

  const std::function<void(const SafetensorsEntry&)>& visit_;
  SafetensorsEntry entry_;
  Field field_ = Field::other;
  int depth_ = 0;
};

}  // namespace

void for_each_entry(Cursor& cursor, std::uint64_t end,
                    const std::function<void(const SafetensorsEntry&)>& visit) {
  JsonFeed feed(cursor, end);
  std::istream text(&feed);
  EntryCollector collector(visit);
  // What follows the object is padding, and not every writer pads with blanks.
  if (!nlohmann::json::sax_parse(text, &collector, nlohmann::json::input_format_t::json,
                                 /*strict=*/false)) {
    throw EarlyAnswer{feed.gave_up() ? unknown()
                                     : malformed(about_formats::BadJson{feed.piece_offset()})};
  }
}

}  // namespace blobcheck::formats
