#include "formats/json.h"

#include "support/testing.h"

namespace blobcheck::formats {
namespace {

TEST_CASE("the last of two JSON members wins, and an absent one reads as null") {
  const JsonValue value = parse_json(R"({"a": 1, "a": -2, "list": ["x", {"b": null}, 0.5]})");
  CHECK(value["a"].integer == -2);
  CHECK(value["absent"].is_null());
  CHECK(value.find("absent") == nullptr);
  const std::vector<JsonValue>& list = value["list"].children;
  REQUIRE(list.size() == 3);
  CHECK(list[0].text == "x");
  CHECK(list[1].find("b") != nullptr);
  CHECK((list[2].type == JsonValue::Type::other));
  CHECK(value["list"].find("") == nullptr);
}

TEST_CASE(
    "JSON that is invalid or nested too deeply is null and has an error, and valid JSON has none") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  std::optional<JsonError> error;
  for (const std::string& text : Texts{"", R"({"a": "b")", "{} x", nested(100'000)}) {
    CHECK(parse_json(text, &error).is_null());
    CHECK(error);
  }
  CHECK_FALSE(parse_json(nested(100), &error).is_null());
  CHECK_FALSE(error);
}

}  // namespace
}  // namespace blobcheck::formats
