#include "formats/json.h"

#include <istream>
#include <nlohmann/json.hpp>

namespace blobcheck::formats {
namespace {

// Passes on the events of nlohmann's SAX parser.
struct SaxAdapter {
  JsonVisitor& visitor;
  std::optional<JsonError> error;

  bool start_object(std::size_t /*size*/) { return pass(&JsonVisitor::begin_object); }
  bool end_object() { return pass(&JsonVisitor::end_object); }
  bool start_array(std::size_t /*size*/) { return pass(&JsonVisitor::begin_array); }
  bool end_array() { return pass(&JsonVisitor::end_array); }
  bool key(std::string& name) { return pass(&JsonVisitor::key, name); }
  bool string(std::string& text) { return pass(&JsonVisitor::string, text); }
  bool number_unsigned(std::uint64_t number) { return pass(&JsonVisitor::count, number); }
  bool number_integer(std::int64_t number) { return pass(&JsonVisitor::negative, number); }
  bool null() { return pass(&JsonVisitor::null); }
  bool boolean(bool value) { return pass(&JsonVisitor::boolean, value); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return pass(&JsonVisitor::other_value); }
  bool number_float(double number, const std::string& /*text*/) {
    return pass(&JsonVisitor::fraction, number);
  }

  // Its text is "[json.exception...] parse error at ... - CAUSE; last read: ...".
  bool parse_error(std::size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& fault) {
    const std::string_view text = fault.what();
    const std::size_t dash = text.find(" - ");
    const std::string_view cause = dash == std::string_view::npos ? text : text.substr(dash + 3);
    error = {offset, std::string(cause.substr(0, cause.find(';')).substr(0, 100))};
    return false;
  }

  template <typename Event, typename... Value>
  bool pass(Event event, Value&... value) {
    (visitor.*event)(value...);
    return true;
  }
};

std::optional<JsonError> visit_stream(std::streambuf& text, JsonVisitor& visitor, bool must_end) {
  std::istream stream(&text);
  SaxAdapter adapter{visitor};
  nlohmann::json::sax_parse(stream, &adapter, nlohmann::json::input_format_t::json, must_end);
  return adapter.error;
}

// The parser would be compiled again for a second type of input.
struct TextBuffer : std::streambuf {
  explicit TextBuffer(std::string_view text) {
    char* const first = const_cast<char*>(text.data());  // It is only read.
    setg(first, first, first + text.size());
  }
};

class ValueBuilder final : public JsonVisitor {
 public:
  struct LimitExceeded {};

  JsonValue top;

  void begin_object() override { open_.push_back(&add(Type::object)); }
  void begin_array() override { open_.push_back(&add(Type::array)); }
  void end_object() override { open_.pop_back(); }
  void end_array() override { open_.pop_back(); }
  void key(std::string& name) override { key_ = name; }
  void string(std::string& text) override { add(Type::string).text = text; }
  void other_value() override { add(Type::other); }
  void count(std::uint64_t number) override { negative(static_cast<std::int64_t>(number)); }
  void negative(std::int64_t number) override {
    JsonValue& value = add(Type::integer);
    value.integer = number;
    value.number = static_cast<double>(number);
  }
  void fraction(double number) override { add(Type::other).number = number; }
  void boolean(bool value) override { add(Type::other).is_true = value; }
  void null() override { add(Type::null); }

 private:
  using Type = JsonValue::Type;
  // These bound the destructor's recursion, and the memory. A real file of 64 MiB has fewer values.
  static constexpr std::size_t kMostDepth = 1000;
  static constexpr std::size_t kMostValues = 5'000'000;

  JsonValue& add(Type type) {
    if (open_.size() > kMostDepth || ++values_ > kMostValues) {
      throw LimitExceeded();
    }
    JsonValue& value = open_.empty() ? top : open_.back()->children.emplace_back();
    value.type = type;
    value.key.swap(key_);
    return value;
  }

  std::vector<JsonValue*> open_;
  std::string key_;
  std::size_t values_ = 0;
};

}  // namespace

std::optional<JsonError> visit_json(std::string_view text, JsonVisitor& visitor) {
  TextBuffer buffer(text);
  return visit_stream(buffer, visitor, true);
}

std::optional<JsonError> visit_first_json_value(std::streambuf& text, JsonVisitor& visitor) {
  return visit_stream(text, visitor, false);
}

const JsonValue* JsonValue::find(std::string_view name) const {
  const JsonValue* last = nullptr;
  for (const JsonValue& child : children) {
    if (type == Type::object && child.key == name) {
      last = &child;
    }
  }
  return last;
}

const JsonValue& JsonValue::operator[](std::string_view name) const {
  static const JsonValue kNull{};
  const JsonValue* const member = find(name);
  return member != nullptr ? *member : kNull;
}

JsonValue parse_json(std::string_view text, std::optional<JsonError>* error) {
  ValueBuilder builder;
  std::optional<JsonError> fault;
  try {
    fault = visit_json(text, builder);
  } catch (const ValueBuilder::LimitExceeded&) {
    fault = {0, "it has too many values, or they are nested too deeply"};
  }
  if (error != nullptr) {
    *error = fault;
  }
  return fault ? JsonValue() : std::move(builder.top);
}

}  // namespace blobcheck::formats
