#include <array>
#include <functional>
#include <utility>

#include "formats/made_files.h"
#include "formats/tensors.h"

namespace blobcheck::formats {
namespace {

Structure as_gguf(const std::string& bytes, const Ranges& damage = {}) {
  return examined(bytes, ModelFormat::gguf, damage);
}

// Each type of the specification, and the bytes that 256 elements take.
constexpr auto kRowBytes = std::to_array<std::pair<std::uint32_t, std::uint64_t>>(
    {{0, 1024},  {1, 512},   {2, 144},   {3, 160},  {6, 176},  {7, 192},  {8, 272},  {9, 288},
     {10, 84},   {11, 110},  {12, 144},  {13, 176}, {14, 210}, {15, 292}, {16, 66},  {17, 74},
     {18, 98},   {19, 50},   {20, 144},  {21, 110}, {22, 82},  {23, 136}, {24, 256}, {25, 512},
     {26, 1024}, {27, 2048}, {28, 2048}, {29, 56},  {30, 512}, {31, 144}, {32, 144}, {33, 144},
     {34, 54},   {35, 66},   {39, 136},  {40, 144}, {41, 36},  {42, 72}});

void add_random_metadata(MadeGguf& made, test::Random& random) {
  constexpr std::array<std::size_t, 13> kWidths{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  const std::function<std::string(std::uint64_t, int)> value = [&](std::uint64_t type, int depth) {
    if (type != 9) {
      return type == 8 ? made.text(random.bytes(random.below(9))) : random.bytes(kWidths.at(type));
    }
    const std::uint64_t element = depth < 3 && random.below(3) == 0 ? 9 : random.below(9);
    const std::uint64_t count = random.below(4);
    std::string bytes = made.u32(element) + made.count(count);
    for (std::uint64_t i = 0; i < count; ++i) {
      bytes += value(element, depth + 1);
    }
    return bytes;
  };
  for (std::uint64_t i = random.below(6); i > 0; --i) {
    const auto type = static_cast<std::uint32_t>(random.below(2) == 0 ? 9 : random.below(13));
    made.add(fmt::format("key.{}", i), type, value(type, 0));
  }
}

// Its tensors come in pairs of one type, as in a model with more than one layer.
MadeGguf random_gguf(test::Random& random) {
  MadeGguf made{.tensors = {}, .version = static_cast<std::uint32_t>(random.between(1, 3))};
  made.is_big_endian = random.below(4) == 0;
  add_random_metadata(made, random);
  if (random.below(2) == 0) {
    made.align_to(8 * random.between(1, 16));
  }
  for (std::uint64_t i = random.below(3); i > 0; --i) {
    const auto [type, bytes] = kRowBytes.at(random.below(kRowBytes.size()));
    made.tensors.push_back({fmt::format("a.{}", i), type, {256}, bytes});
    made.tensors.push_back({fmt::format("b.{}", i), type, {256, 1, 2}, 2 * bytes});
  }
  return made;
}

TEST_CASE("a GGUF of any version, byte order, alignment and metadata is intact, padded or not") {
  test::Random random(1);
  for (int round = 0; round < 500; ++round) {
    MadeGguf made = random_gguf(random);
    made.pads_end = round % 2 == 0;
    const std::string bytes = made.bytes();
    INFO("round ", round);
    for (const ModelFormat format : {ModelFormat::gguf, ModelFormat::any}) {
      const Structure found = examined(bytes, format);
      REQUIRE(found.shape == Shape::intact);
      REQUIRE(found.declared_size == bytes.size());
    }
  }
}

TEST_CASE("every cut of a GGUF is truncated, and any size that it declares is the real one") {
  test::Random random(2);
  for (int round = 0; round < 12; ++round) {
    MadeGguf made = random_gguf(random);
    const std::size_t padded_size = made.bytes().size();
    made.pads_end = false;
    SparseFile file{made.bytes()};
    // With another alignment, one length is what llama.cpp would have written.
    bool may_doubt = made.alignment != 32;
    while (file.size-- > 0) {
      INFO("round ", round, ", cut at ", file.size);
      const Structure found = file.examined_as(ModelFormat::gguf);
      if (found.shape == Shape::unknown && file.size % 32 == 0 && std::exchange(may_doubt, false)) {
        continue;
      }
      REQUIRE(found.shape == Shape::truncated);
      REQUIRE(found.declared_size.value_or(padded_size) == padded_size);
      REQUIRE(found.is_unloadable == (file.size >= 4));
    }
  }
}

TEST_CASE("the size of each tensor type is known to the byte") {
  for (const auto& [type, row_bytes] : kRowBytes) {
    const MadeTensor tensor{"w", type, {256, 32}, 32 * row_bytes};
    const std::string bytes = MadeGguf{{tensor, tensor}}.bytes();
    INFO("type ", tensor.type);
    CHECK(as_gguf(bytes).shape == Shape::intact);
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 1)).declared_size == bytes.size());
    CHECK(as_gguf(bytes + "x").shape == Shape::oversized);
  }
}

TEST_CASE("a GGUF may have scalars, empty tensors, five dimensions, gaps and any order") {
  const MadeGguf made{{{"late", 24, {64}, 64, 256},
                       {"scalar", 0, {}, 4, 0},
                       {"empty", 0, {0, 7}, 0, 0},
                       {"video", 24, {2, 2, 2, 2, 2}, 32, 32}}};
  CHECK(as_gguf(made.bytes()).shape == Shape::intact);
}

TEST_CASE("a later version, tensor type or value type of GGUF is unknown, whatever the length") {
  MadeGguf new_value;
  new_value.add("key", 13, "??");
  std::vector<MadeGguf> files{{.version = 4}, {.version = 4, .is_big_endian = true}, new_value};
  for (const std::uint32_t type : {4U, 5U, 36U, 38U, 43U, 151U, 0xFFFFFFFFU}) {
    files.push_back({{{"first"}, {"second", type}}});
  }
  files.push_back({{{"rows of no whole number of blocks", 12, {64, 4}, 152}}});
  for (const MadeGguf& made : files) {
    const std::string bytes = made.bytes();
    CHECK(as_gguf(bytes).shape == Shape::unknown);
    CHECK(as_gguf(bytes + std::string(99, 'x')).shape == Shape::unknown);
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 33)).shape == Shape::unknown);
  }
}

TEST_CASE("a GGUF that ends before its last tensor starts is truncated, whatever the types") {
  for (const std::uint32_t type : {4U, 40U, 139U}) {
    const std::string bytes =
        MadeGguf{{{"a", type, {1024}, 192}, {"b", type, {1024}, 192}}}.bytes();
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 191)).shape == Shape::unknown);
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 192)).shape == Shape::truncated);
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 300)).shape == Shape::truncated);
  }
}

TEST_CASE("an unknown tensor type does not hide a cut in a last tensor of a known type") {
  const std::string bytes = MadeGguf{{{"a", 139, {64}, 64}, {"b", 24, {64}, 64}}}.bytes();
  CHECK(as_gguf(bytes).shape == Shape::unknown);
  CHECK(as_gguf(bytes.substr(0, bytes.size() - 1)).shape == Shape::truncated);
}

TEST_CASE("an empty tensor of an unknown type may start where the GGUF ends") {
  CHECK(as_gguf(MadeGguf{{{"a", 24, {64}, 64}, {"b", 139, {0}, 0}}}.bytes()).shape ==
        Shape::unknown);
}

TEST_CASE("a type number that means something else to the writer raises no alarm") {
  const MadeTensor narrower{"a fork's 40", 40, {1024}, 192};
  const MadeTensor wider{"I32 when it was 18", 18, {256}, 1024};
  for (const MadeTensor& tensor : {narrower, wider}) {
    CHECK(as_gguf(MadeGguf{{tensor}}.bytes()).shape == Shape::unknown);
    CHECK(as_gguf(MadeGguf{{tensor, tensor}}.bytes()).shape == Shape::unknown);
    CHECK(as_gguf(MadeGguf{{tensor, {"last"}}}.bytes()).shape == Shape::unknown);
  }
}

TEST_CASE(
    "a GGUF that ends before a tensor of a doubtful type is truncated, by an unknown length") {
  const std::string bytes = MadeGguf{{{"first"}, {"last", 40, {512}, 288}}}.bytes();
  const Structure found = as_gguf(bytes.substr(0, bytes.size() - 288));
  CHECK(found.shape == Shape::truncated);
  CHECK_FALSE(found.declared_size);
}

TEST_CASE("a writer's own way of padding raises no alarm, though a real cut still does") {
  CHECK(as_gguf(MadeGguf().bytes() + std::string(32, '\0')).shape == Shape::unknown);

  const std::string packed =
      MadeGguf{.tensors = {{"a", 24, {5}, 5}, {"b", 24, {99}, 99}}, .alignment = 1}.bytes();
  CHECK(as_gguf(packed).shape == Shape::unknown);
  CHECK(as_gguf(packed.substr(0, packed.size() - 50)).shape == Shape::truncated);

  MadeGguf wide_key{.alignment = 256};
  wide_key.add("general.alignment", 10, number_bytes(256, 8));
  CHECK(as_gguf(wide_key.bytes()).shape == Shape::unknown);

  const MadeGguf with_row_scales{{{"a", 24, {64}, 128}, {"b", 24, {64}, 128}}};
  CHECK(as_gguf(with_row_scales.bytes()).shape == Shape::unknown);
}

TEST_CASE("a GGUF that names one alignment and has the length of the usual one is unknown") {
  for (const std::uint64_t alignment : {8U, 256U}) {
    MadeGguf made{{{"a", 24, {256}, 256}, {"b", 24, {256}, 256}}};
    made.add("general.name", 8, made.text("a name"));
    made.add("general.alignment", 4, made.u32(alignment));
    const std::string bytes = made.bytes();
    CHECK(as_gguf(bytes).shape == Shape::unknown);
    CHECK(as_gguf(bytes.substr(0, bytes.size() - 32)).shape == Shape::truncated);
  }
}

TEST_CASE("bytes past a GGUF's padding make it oversized, but not unloadable") {
  const std::string bytes = MadeGguf{{{"w", 24, {5}, 5}}}.bytes();
  for (const std::string& longer : {bytes + '\0', bytes.substr(0, bytes.size() - 29) + bytes}) {
    const Structure found = as_gguf(longer);
    CHECK(found.shape == Shape::oversized);
    CHECK(found.declared_size == bytes.size());
    CHECK_FALSE(found.is_unloadable);
  }
}

TEST_CASE(
    "a second GGUF just after the first makes it oversized, with or without padding between") {
  for (const bool pads_end : {false, true}) {
    const MadeGguf model{.tensors = {{"w", 24, {5}, 5}}, .pads_end = pads_end};
    CHECK(as_gguf(model.bytes() + MadeGguf().bytes()).shape == Shape::oversized);
  }
}

TEST_CASE("GGUF tensors that overlap are named, and make the file unloadable") {
  const Structure found = as_gguf(MadeGguf{{{"first"}, {"second", 24, {64}, 64, 32}}}.bytes());
  CHECK(found.shape == Shape::malformed);
  CHECK(found.is_unloadable);
  CHECK(says(found, R"("first" and "second" overlap)"));
}

TEST_CASE("a GGUF header that lies is answered from one small read, and the lie is reported") {
  MadeGguf made;
  made.add("s", 8, made.text("text"));
  made.add("a", 9, made.u32(4) + made.count(0));
  made.align_to(32);
  const std::string intact = made.bytes();
  const std::size_t tensor = intact.find("first");
  const std::uint64_t huge = 1ULL << 62U;
  const std::vector<std::pair<std::string, std::string>> lies{
      {with_number(intact, 8, huge), "4611686018427387904 tensors"},
      {with_number(intact, 16, ~0ULL), "18446744073709551615 metadata keys"},
      {with_number(intact, 24, 70000), "a name of 70000 bytes"},
      {with_number(intact, 33, 999, 4), "the value at byte 33 has type 999"},
      {with_number(intact, 37, ~0ULL), "a string of"},
      {with_number(intact, 66, huge), "an array of"},
      {with_number(intact, tensor - 12, 0, 4), "general.alignment"},
      {with_number(intact, tensor + 5, 65, 4), "65 dimensions"},
      {with_number(intact, tensor + 9, ~0ULL), "\"first\" has a size or offset"},
      {with_number(intact, tensor + 21, ~0ULL - 31), "\"first\" has a size or offset"},
      {with_number(intact, 16, 50'000'000).substr(0, 24), "runs into zeros"},
  };
  for (const auto& lie : lies) {
    SparseFile file{lie.first, 8 * kGiB};
    const Structure found = file.examined_as(ModelFormat::gguf);
    INFO(found.fault, " / ", lie.second);
    CHECK(found.shape == Shape::malformed);
    CHECK(found.is_unloadable);
    CHECK(says(found, lie.second));
    CHECK(file.bytes_read <= 4 * kKiB);
  }
}

TEST_CASE("a GGUF header is read up to the limit, and one beyond it is unknown") {
  for (const std::uint64_t length : {kMaxHeaderBytes, kMaxHeaderBytes + 1}) {
    MadeGguf made{.tensors = {}, .pads_end = false};
    made.add("s", 8, made.count(length - 45));
    SparseFile file{made.bytes(), length};
    CHECK(file.examined_as(ModelFormat::gguf).shape ==
          (length == kMaxHeaderBytes ? Shape::intact : Shape::unknown));

    SparseFile with_tensor{with_number(made.bytes(), 8, 1), 8 * kGiB};
    CHECK(with_tensor.examined_as(ModelFormat::gguf).shape == Shape::unknown);
    CHECK(with_tensor.furthest_read <= kMaxHeaderBytes);
  }
}

TEST_CASE("a GGUF with more tensors than are kept in memory is unknown") {
  const std::string empty = MadeGguf{.tensors = {}, .pads_end = false}.bytes();
  const std::string entry = MadeGguf().text("w") + std::string(16, '\0');
  std::string bytes = with_number(empty, 8, kMaxTensors + 1);
  for (std::size_t i = 0; i <= kMaxTensors; ++i) {
    bytes += entry;
  }
  CHECK(as_gguf(bytes).shape == Shape::unknown);
}

TEST_CASE("arrays nested past the limit are malformed, and the limit is named") {
  MadeGguf made;
  std::string nest;
  for (int depth = 0; depth < 100'000; ++depth) {
    nest += made.u32(9) + made.count(1);
  }
  made.add("deep", 9, nest + made.u32(0) + made.count(0));
  CHECK(as_gguf(made.bytes()).shape == Shape::malformed);
  CHECK(says(as_gguf(made.bytes()), "limit of 100 levels"));
}

TEST_CASE("a tokenizer is read in few large pieces, and the weights are not read") {
  MadeGguf made{{{"w", 24, {4 * kGiB}, 0}}};
  std::string tokens = made.u32(8) + made.count(50'000);
  for (std::size_t i = 0; i < 50'000; ++i) {
    tokens += made.text(std::string(i % 25, 't'));
  }
  made.add("tokenizer.ggml.tokens", 9, tokens);
  SparseFile file{made.bytes()};
  file.size += 4 * kGiB;
  CHECK(file.examined_as(ModelFormat::gguf).shape == Shape::intact);
  CHECK(file.reads <= 2 + tokens.size() / (64 * kKiB));
  CHECK(file.bytes_read < tokens.size() + 256 * kKiB);
}

TEST_CASE("damage names exactly the GGUF tensors that it touches, in the order of their bytes") {
  const std::string bytes =
      MadeGguf{{{"c", 24, {64}, 64, 128}, {"a", 24, {60}, 60, 0}, {"b", 24, {64}, 64, 64}}}.bytes();
  const std::uint64_t data = bytes.size() - 192;
  CHECK(as_gguf(bytes, {{0, data}, {data + 60, 4}}).damaged_tensors.empty());
  CHECK(as_gguf(bytes, {{data + 64, 64}}).damaged_tensors == Texts{"b"});
  CHECK(as_gguf(bytes, {{data + 59, 1}, {data + 191, 1}}).damaged_tensors == Texts{"a", "c"});
  CHECK(as_gguf(bytes.substr(0, data + 127), {{data + 127, 65}}).damaged_tensors ==
        Texts{"b", "c"});
}

TEST_CASE("only the first twenty damaged tensors are named, whether or not their type is known") {
  MadeGguf made{.tensors = {}};
  Texts names;
  for (int i = 0; i < 30; ++i) {
    names.push_back(fmt::format("blk.{}", i));
    made.tensors.push_back({names.back(), 151});
  }
  const std::string bytes = made.bytes();
  const std::uint64_t last = bytes.size() - 64;
  CHECK(as_gguf(bytes, {{last - 1, 2}}).damaged_tensors == Texts{"blk.28", "blk.29"});
  names.resize(20);
  CHECK(as_gguf(bytes, {{0, bytes.size()}}).damaged_tensors == names);
}

}  // namespace
}  // namespace blobcheck::formats
