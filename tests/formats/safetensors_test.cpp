#include <utility>

#include "base/text.h"
#include "formats/made_files.h"

namespace blobcheck::formats {
namespace {

Structure as_safetensors(const std::string& bytes, const Ranges& damage = {}) {
  return examined(bytes, ModelFormat::safetensors, damage);
}

Structure with_members(const std::string& members, std::size_t data_bytes) {
  return as_safetensors(made_safetensors("{" + members + "}", data_bytes));
}

std::string random_safetensors(test::Random& random) {
  Texts members;
  std::uint64_t end = 0;
  for (std::uint64_t i = random.below(6); i > 0; --i) {
    const std::uint64_t begin = std::exchange(end, end + random.below(3) * random.below(50));
    const auto place = static_cast<std::ptrdiff_t>(random.below(members.size() + 1));
    members.insert(members.begin() + place, tensor_json(fmt::format("t{}", i), begin, end));
  }
  if (random.below(2) == 0) {
    members.emplace_back(R"("__metadata__" : {"shape": "a \"b\" \\", "é": "\ud83d\ude00"})");
  }
  const std::string padding(random.below(8), ' ');
  return made_safetensors("{" + join(members, ",\n") + "}" + padding, end);
}

TEST_CASE("a safetensors file is intact in any order, with empty tensors, metadata and padding") {
  test::Random random(3);
  for (int round = 0; round < 200; ++round) {
    const std::string bytes = random_safetensors(random);
    INFO(bytes.substr(8));
    REQUIRE(as_safetensors(bytes).shape == Shape::intact);
    REQUIRE(examined(bytes, ModelFormat::any).declared_size == bytes.size());
  }
  CHECK(as_safetensors(made_safetensors("{}      ", 0)).shape == Shape::intact);
}

TEST_CASE("every cut of a safetensors file is truncated, with its real size once past the header") {
  test::Random random(4);
  for (int round = 0; round < 10; ++round) {
    const std::string bytes = random_safetensors(random);
    const std::size_t data = bytes.find_last_not_of('w') + 1;
    for (std::size_t size = 2; size < bytes.size(); ++size) {
      INFO("round ", round, ", cut at ", size);
      const Structure found = as_safetensors(bytes.substr(0, size));
      REQUIRE(found.shape == Shape::truncated);
      REQUIRE(found.declared_size.value_or(0) == (size >= data ? bytes.size() : 0));
      REQUIRE(found.is_unloadable == (size > 8));
    }
  }
}

TEST_CASE("one byte more makes a safetensors file oversized and unloadable") {
  const Structure found = as_safetensors(made_safetensors() + '\0');
  CHECK(found.shape == Shape::oversized);
  CHECK(found.is_unloadable);
  CHECK(found.declared_size == made_safetensors().size());
}

TEST_CASE("what some reader of safetensors accepts is intact") {
  const std::string tensor = tensor_json("w", 0, 4);
  const Texts headers{
      " \n{" + tensor + "}",
      "{" + tensor + "}" + std::string(5, '\0'),
      R"({"__metadata__":null,)" + tensor + "}",
      R"({"__metadata__":{"data_offsets":[1.5,{"a":[-1,true]}]},)" + tensor + "}",
      R"({"w":{"data_offsets":[0,4],"extra":{"shape":[9]},"shape":[],"dtype":"F32"}})",
      R"({"w":{"dtype":"F3_LATER","shape":[99],"data_offsets":[0,4]}})",
      R"({"w":{"dtype":"F4","shape":[2,4],"data_offsets":[0,4]}})",
      R"({"e":{"dtype":"F32","shape":[9999999999999,9999999999999,0],"data_offsets":[0,0]},)" +
          tensor + "}",
  };
  for (const std::string& header : headers) {
    INFO(header);
    CHECK(as_safetensors(made_safetensors(header, 4)).shape == Shape::intact);
  }
}

TEST_CASE("a safetensors header with gaps, a name twice or a foreign member is unknown") {
  CHECK(with_members(tensor_json("a", 0, 4) + "," + tensor_json("b", 8, 12), 16).shape ==
        Shape::unknown);
  CHECK(with_members(tensor_json("a", 0, 4) + "," + tensor_json("a", 0, 4), 4).shape ==
        Shape::unknown);
  CHECK(with_members(R"("format":"other")", 4).shape == Shape::unknown);
  CHECK(with_members(R"("w":["U8",[4],[0,4]])", 4).shape == Shape::unknown);
}

TEST_CASE("a safetensors header that is wrong is malformed and unloadable, and says how") {
  const std::vector<std::pair<std::string, std::string>> wrong{
      {tensor_json("a", 0, 3) + "," + tensor_json("b", 2, 4), R"("a" and "b" overlap)"},
      {R"("w":{"dtype":"F32","shape":[2],"data_offsets":[0,4]})", "its shape and dtype"},
      {R"("w":{"dtype":"U8","shape":[4],"data_offsets":[4,0]})", "no file can have"},
      {tensor_json("w", 0, ~0ULL), "no file can have"},
      {R"("w":{"dtype":"U8","shape":[4]})", "lacks"},
      {R"("w":{"shape":[4],"data_offsets":[0,4]})", "lacks"},
      {R"("w":{"dtype":"U8","shape":[-4],"data_offsets":[0,4]})", "lacks"},
      {R"("w":{"dtype":"U8","shape":[4],"data_offsets":[0,4,4]})", "lacks"},
      {R"("w":{"dtype":"U8","shape":[4],"data_offsets":[[0],4]})", "lacks"},
      {R"("w":{"dtype")", "JSON"},
      {R"("__metadata__":{"a":")" + std::string(9000, '\0') + "\"}", "JSON"},
  };
  for (const auto& header : wrong) {
    const Structure found = with_members(header.first, 4);
    INFO(header.first.substr(0, 80), ": ", found.fault);
    CHECK(found.shape == Shape::malformed);
    CHECK(found.is_unloadable);
    CHECK(says(found, header.second));
  }
}

TEST_CASE(
    "a safetensors length past the file is reported, and one past the limit is not followed") {
  const Structure absurd = as_safetensors(with_number(made_safetensors(), 0, ~0ULL));
  CHECK(absurd.shape == Shape::malformed);
  CHECK(says(absurd, "a header of 18446744073709551615 bytes"));
  CHECK(says(as_safetensors(with_number(made_safetensors(), 0, 5000)), "a header of 5000 bytes"));

  SparseFile file{with_number(made_safetensors(), 0, kMaxHeaderBytes), kGiB};
  CHECK(file.examined_as(ModelFormat::safetensors).shape == Shape::unknown);
  CHECK(file.bytes_read <= 4 * kKiB);
}

TEST_CASE("a long string is skipped, wherever its escapes fall among the reads") {
  std::string escapes;
  for (int i = 0; i < 40'000; ++i) {
    escapes += R"(\"\\)";
  }
  for (std::size_t lead = 9000; lead < 9004; ++lead) {
    const std::string metadata = R"("__metadata__":{"a":")" + std::string(lead, 'x') + escapes;
    CHECK(with_members(metadata + "\"}," + tensor_json("w", 0, 4), 4).shape == Shape::intact);
  }
}

TEST_CASE(
    "JSON is malformed if nested too deeply, unknown if a token is endless, and may have long "
    "blanks") {
  const std::string lead = R"("__metadata__":)";
  CHECK(with_members(lead + std::string(200, '[') + std::string(200, ']'), 0).shape ==
        Shape::malformed);
  CHECK(with_members(lead + "0." + std::string(2 * kMiB, '0'), 0).shape == Shape::unknown);
  CHECK(with_members(lead + std::string(2 * kMiB, ' ') + "{}", 0).shape == Shape::intact);
}

TEST_CASE("damage names exactly the safetensors that it touches, in the order of their bytes") {
  const std::string bytes = made_safetensors(
      "{" +
          join({tensor_json("c", 8, 12), R"("__metadata__":{})", tensor_json("empty", 4, 4),
                tensor_json("a", 0, 4), tensor_json("b", 4, 8)},
               ",") +
          "}",
      12);
  const std::uint64_t data = bytes.size() - 12;
  CHECK(as_safetensors(bytes, {{0, data}}).damaged_tensors.empty());
  CHECK(as_safetensors(bytes, {{data + 3, 2}}).damaged_tensors == Texts{"a", "b"});
  CHECK(as_safetensors(bytes.substr(0, data + 7), {{data + 7, 5}}).damaged_tensors ==
        Texts{"b", "c"});
}

}  // namespace
}  // namespace blobcheck::formats
