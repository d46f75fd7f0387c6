#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading JSON. The parser is slow to compile, so it is compiled once, behind this header.
namespace blobcheck::formats {

// Is given a text's values in order, so that it can keep only what it needs. To stop, it throws.
class JsonVisitor {
 public:
  virtual ~JsonVisitor() = default;

  virtual void begin_object() = 0;
  virtual void end_object() = 0;
  virtual void begin_array() = 0;
  virtual void end_array() = 0;
  // These two may take the text.
  virtual void key(std::string& name) = 0;
  virtual void string(std::string& text) = 0;
  // A value below that the visitor does not override.
  virtual void other_value() = 0;
  virtual void count(std::uint64_t /*number*/) { other_value(); }
  virtual void negative(std::int64_t /*number*/) { other_value(); }
  virtual void fraction(double /*number*/) { other_value(); }
  virtual void boolean(bool /*value*/) { other_value(); }
  virtual void null() { other_value(); }
};

struct JsonError {
  std::size_t offset = 0;
  std::string cause;
};

std::optional<JsonError> visit_json(std::string_view text, JsonVisitor& visitor);
// Reads one value, and ignores what follows it.
std::optional<JsonError> visit_first_json_value(std::streambuf& text, JsonVisitor& visitor);

// A whole text in memory.
struct JsonValue {
  enum class Type : std::uint8_t { null, integer, string, array, object, other };

  Type type = Type::null;
  bool is_true = false;
  std::int64_t integer = 0;
  double number = 0;  // Of an integer or a fraction.
  std::string text;
  std::string key;                  // If it is a member of an object.
  std::vector<JsonValue> children;  // Elements or members, in the order of the text.

  // The last member with this key. Null if there is none.
  [[nodiscard]] const JsonValue* find(std::string_view name) const;
  // The same, but an absent member reads as JSON's null.
  const JsonValue& operator[](std::string_view name) const;
  [[nodiscard]] bool is_null() const { return type == Type::null; }
  [[nodiscard]] bool is_string() const { return type == Type::string; }
};

// JSON's null if the text is invalid, too deeply nested or too large. `error` then says why.
JsonValue parse_json(std::string_view text, std::optional<JsonError>* error = nullptr);

}  // namespace blobcheck::formats
