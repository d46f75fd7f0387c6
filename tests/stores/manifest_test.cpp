#include "stores/manifest.h"

#include "stores/metadata.h"
#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck::stores {
namespace {

using namespace std::string_literals;

// Each "@" stands for a digest's hex digits.
Manifest parsed(std::string text) {
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@')) {
    text.replace(at, 1, std::string(64, 'a'));
  }
  return parse_manifest(std::move(text));
}

std::string objection_to(const std::string& text) {
  try {
    parsed(text);
    return {};
  } catch (const InvalidMetadata& error) {
    return error.message();
  }
}

const std::string kWholeManifest =
    R"({"mediaType":"top","config":{"digest":"sha256:@","size":1},"layers":[)"
    R"({"mediaType":"weights","digest":"sha256:@","size":5000000000,"urls":["u"],)"
    R"("annotations":{"org.opencontainers.image.ref.name":"tag"}}]})";

TEST_CASE("a manifest gives its config and its layers, with their digests, sizes and types") {
  const Manifest manifest = parsed(kWholeManifest);
  CHECK(manifest.media_type == "top");
  CHECK(manifest.config.at(0).size == 1);
  const Descriptor& layer = manifest.layers.at(0);
  CHECK(layer.digest == Digest{Algorithm::sha256, std::string(64, 'a')});
  CHECK(layer.size == 5'000'000'000);
  CHECK(layer.media_type == "weights");
  CHECK(layer.ref_name == "tag");
  CHECK(layer.may_be_elsewhere);
  CHECK(layer.odd_spelling.empty());
}

TEST_CASE("keys match in any letter case, and the last of two wins") {
  const Manifest manifest = parsed(R"({"layers":[{"digest":"sha256:@"},{"digest":"sha256:@"}],)"
                                   R"("LAYERS":[{"DiGeSt":"sha256:@","size":1,"Size":2}]})");
  REQUIRE(manifest.layers.size() == 1);
  CHECK(manifest.layers[0].size == 2);
}

TEST_CASE("unknown keys and nulls are ignored, whatever they hold") {
  const Manifest manifest =
      parsed(R"({"x":{"layers":[1,null,{"digest":"}]\""}]},"config":null,"size":"any",)"
             R"("layers":[{"y":[true,1.5],"digest":"sha256:@","size":null}]})");
  CHECK(manifest.config.empty());
  REQUIRE(manifest.layers.size() == 1);
  CHECK_FALSE(manifest.layers[0].size);
}

TEST_CASE("a config with an empty digest is no config") {
  CHECK(parsed(R"({"config":{"mediaType":"","digest":"","size":0}})").config.empty());
}

TEST_CASE("strings may hold bytes that are not UTF-8, and half a surrogate pair") {
  for (const std::string text : {"\xff\xc3", R"(\ud800)", R"(\udc00\ud800x)", R"(\\ud800)"}) {
    CHECK(objection_to(R"({"mediaType":")" + text + R"("})").empty());
  }
  CHECK(parsed(R"({"mediaType":"\ud83d\ude00"})").media_type == "\xf0\x9f\x98\x80");
}

TEST_CASE("bytes that are not UTF-8 swallow no quote and do not vanish, and the rest is kept") {
  CHECK(parsed("{\"mediaType\":\"caf\xc3\xa9 \xc3\"}").media_type == "caf\xc3\xa9 ?");
  CHECK(test::contains(objection_to("{\"config\":{\"digest\":\"sha256:\xff@\"}}"), "not a digest"));
}

TEST_CASE("bytes after the object are noted, unless they are blank") {
  CHECK(parsed("{} x").has_trailing_bytes);
  CHECK(parsed("{}\0"s).has_trailing_bytes);
  CHECK_FALSE(parsed(" {}\r\n").has_trailing_bytes);
}

TEST_CASE("a digest with a dash or capitals is read, and its spelling is kept") {
  for (const std::string& text :
       {"sha256-" + std::string(64, 'a'), "sha256:" + std::string(64, 'A')}) {
    const Descriptor config = parsed(R"({"config":{"digest":")" + text + R"("}})").config.at(0);
    CHECK(config.digest.value().hex == std::string(64, 'a'));
    CHECK(config.odd_spelling == text);
  }
}

TEST_CASE("what the application could not read is refused, with the cause") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "empty"},
      {"\0\0\0"s, "every byte is zero"},
      {"{\"layers\0\0\0"s, "zeros from byte 8"},
      {"\xef\xbb\xbf{}", "byte-order mark"},
      {"{\0}\0"s, "UTF-16"},
      {"\0{\0}"s, "UTF-16"},
      {"\xff\xfe{\0}\0"s, "byte-order mark"},
      {"\xfe\xff\0{\0}"s, "UTF-16"},
      {"\0\0}"s, "not a JSON object"},
      {"[]", "not a JSON object"},
      {R"({"a":1,})", "not valid JSON"},
      {R"({"schemaVersion":"2"})", "schemaVersion"},
      {R"({"layers":{}})", "wrong type"},
      {R"({"config":[]})", "wrong type"},
      {R"({"config":{"size":"1"}})", "wrong type"},
      {R"({"config":{"size":1.0}})", "wrong type"},
      {R"({"config":{"size":9223372036854775808}})", "wrong type"},
      {R"({"layers":[null]})", "null"},
      {R"({"layers":[1]})", "not an object"},
      {R"({"layers":[{"size":1}]})", "no digest"},
      {R"({"layers":[{"digest":"sha256:../../x"}]})", "not a digest"},
      {R"({"layers":[{"digest":"sha256:@0"}]})", "not a digest"}};
  for (const auto& entry : cases) {
    INFO(entry.first);
    CHECK(test::contains(objection_to(entry.first), entry.second));
  }
}

TEST_CASE("nesting is allowed up to 100 levels, and the refusal names that limit") {
  const auto nested = [](std::size_t levels) {
    return R"({"x":)" + std::string(levels - 1, '[') + std::string(levels - 1, ']') + "}";
  };
  CHECK(objection_to(nested(100)).empty());
  CHECK(test::contains(objection_to(nested(101)), "100 levels"));
  CHECK(test::contains(objection_to(nested(100'000)), "100 levels"));
}

TEST_CASE("a manifest that is cut anywhere is refused") {
  for (std::size_t length = 0; length < kWholeManifest.size(); ++length) {
    CHECK_FALSE(objection_to(kWholeManifest.substr(0, length)).empty());
  }
}

TEST_CASE("a mangled manifest is refused, or has a digest for every entry") {
  test::Random random(90);
  const std::string_view letters = "{}[]\",:\\0 n";
  for (int round = 0; round < 1000; ++round) {
    std::string text = kWholeManifest;
    for (std::uint64_t edits = random.between(1, 3); edits > 0; --edits) {
      text.replace(random.below(text.size()), random.below(3), 1,
                   letters[random.below(letters.size())]);
    }
    if (objection_to(text).empty()) {
      const Manifest manifest = parsed(text);
      for (const auto* entries : {&manifest.config, &manifest.layers}) {
        for (const Descriptor& entry : *entries) {
          CHECK((entry.digest || !entry.foreign_digest.empty()));
        }
      }
    }
  }
}

}  // namespace
}  // namespace blobcheck::stores
