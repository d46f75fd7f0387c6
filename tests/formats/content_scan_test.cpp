#include "formats/content_scan.h"

#include <bit>
#include <numeric>

#include <fmt/ranges.h>
#include "formats/made_files.h"

namespace blobcheck::formats {
namespace {

struct Weights {
  std::string dtype;
  std::vector<std::uint64_t> shape;
  std::string bytes;
};

// Small numbers of either sign, as trained weights are: the top byte is drawn from a few values.
std::string float_bytes(std::string_view dtype, std::size_t count, std::uint64_t seed) {
  const std::size_t width = dtype == "F32" ? 4 : (dtype.starts_with("F8") ? 1 : 2);
  std::string bytes = test::Random(seed).bytes(std::min<std::size_t>(count, 4099) * width);
  for (std::size_t at = width - 1; at < bytes.size(); at += width) {
    bytes[at] = static_cast<char>((bytes[at] & 0x8F) | 0x30);
  }
  while (bytes.size() < count * width) {
    bytes += bytes;
  }
  return bytes.substr(0, count * width);
}

Weights dense(const std::string& dtype, std::vector<std::uint64_t> shape) {
  const std::uint64_t count = std::reduce(shape.begin(), shape.end(), 1ULL, std::multiplies());
  return {dtype, std::move(shape), float_bytes(dtype, count, count)};
}

Weights zeroed(Weights weights, std::size_t offset, std::size_t length = std::string::npos) {
  length = std::min(length, weights.bytes.size() - offset);
  weights.bytes = test::with_zeros(weights.bytes, offset, length);
  return weights;
}

// The tensors are called t0, t1 and so on.
std::string file_of(const std::vector<Weights>& tensors, std::size_t padding = 0) {
  std::string header;
  std::string data;
  for (const Weights& one : tensors) {
    header += fmt::format(R"({}"t{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                          header.empty() ? '{' : ',', &one - tensors.data(), one.dtype,
                          fmt::join(one.shape, ","), data.size(), data.size() + one.bytes.size());
    data += one.bytes;
  }
  header += '}';
  header.append(-header.size() % 8 + padding, ' ');
  return number_bytes(header.size(), 8) + header + data;
}

TensorLayout layout_in(const std::string& file, ModelFormat format = ModelFormat::safetensors) {
  TensorLayout layout;
  REQUIRE(examine(bytes_in(test::bytes_of(file)), format, {}, &layout).shape == Shape::intact);
  return layout;
}

// Last chunk first, since threads take them in any order.
ContentFaults faults_in(const std::string& file, const TensorLayout& layout,
                        std::size_t chunk = 128 * kKiB) {
  ContentScan scan(layout);
  for (std::size_t index = (file.size() + chunk - 1) / chunk; index-- > 0;) {
    scan.take(test::bytes_of(std::string_view(file).substr(index * chunk, chunk)), index * chunk);
  }
  return scan.finish(bytes_in(test::bytes_of(file)));
}

ContentFaults faults_in(const std::string& file) {
  return faults_in(file, layout_in(file));
}

// Damages the file in many places, one at a time, and counts how often exactly the tensors that
// were hit are named. A tensor that lost under 4 KiB may be named or not.
int times_found(const std::string& intact, ModelFormat format, bool with_zeros, int tries,
                test::Random& random) {
  const TensorLayout layout = layout_in(intact, format);
  REQUIRE(faults_in(intact, layout).empty());
  const std::string noise = with_zeros ? std::string(128 * kKiB, '\0') : random.bytes(128 * kKiB);
  int found = 0;
  for (int i = 0; i < tries; ++i) {
    // Every other one is at a disk's boundaries.
    const std::uint64_t unit = i % 2 == 0 ? 4 * kKiB : 1;
    const std::uint64_t length = random.between(64 * kKiB, 96 * kKiB) / unit * unit;
    const std::uint64_t offset =
        random.between(layout.tensors.front().begin + unit, intact.size() - length) / unit * unit;
    std::string file = intact;
    file.replace(offset, length, noise, random.below(32 * kKiB), length);

    const ContentFaults faults = faults_in(file, layout);
    bool is_right = !faults.tensors.empty();
    for (const Tensor& tensor : layout.tensors) {
      const std::uint64_t hit =
          total_length(common({{tensor.begin, tensor.end - tensor.begin}}, {{offset, length}}));
      const bool is_named = std::ranges::count(faults.tensors, layout.names[tensor.entry]) > 0;
      is_right = is_right && (is_named ? hit > 0 : hit < (with_zeros ? 4 : 32) * kKiB);
    }
    found += is_right ? 1 : 0;
  }
  return found;
}

}  // namespace

TEST_CASE("at least 99% of holes and of random bytes in float weights are found, with the tensor") {
  test::Random random(22);
  for (const bool with_zeros : {true, false}) {
    int found = 0;
    for (std::size_t file = 0; file < 50; ++file) {
      const std::string dtype = std::array{"F16", "BF16", "F32", "F8_E4M3", "F8_E5M2"}[file % 5];
      const std::uint64_t row = std::array{320U, 768U, 1000U, 1024U, 1280U, 3072U, 4096U}[file % 7];
      const std::uint64_t rows = 160 * kKiB / row / (dtype == "F32" ? 2 : 1);
      const std::string intact =
          file_of({dense(dtype, {rows, row}), dense(dtype, {row}), dense(dtype, {12, 640, 3, 3})},
                  8 * random.below(512));
      found += times_found(intact, ModelFormat::safetensors, with_zeros, 10, random);
    }
    MESSAGE(std::string(with_zeros ? "holes" : "random bytes"), " in floats: ", found, " of 500");
    CHECK(found >= 495);
  }
}

TEST_CASE("at least 99% of holes and of random bytes in quantized weights are found") {
  struct Type {
    std::uint32_t number;
    std::uint64_t elements;
    std::uint64_t bytes;
  };
  test::Random random(23);
  for (const bool with_zeros : {true, false}) {
    int found = 0;
    for (const Type type : {Type{2, 32, 18}, Type{8, 32, 34}, Type{12, 256, 144},
                            Type{14, 256, 210}, Type{23, 256, 136}}) {
      const std::uint64_t bytes = 100 * 4096 / type.elements * type.bytes;
      std::string intact = MadeGguf{.tensors = {{"a", type.number, {4096, 100}, bytes},
                                                {"b", type.number, {4096, 100}, bytes}}}
                               .bytes();
      intact.replace(intact.size() - 2 * bytes, 2 * bytes, float_bytes("F16", bytes, 1));
      found += times_found(intact, ModelFormat::gguf, with_zeros, 100, random);
    }
    MESSAGE(std::string(with_zeros ? "holes" : "random bytes"), " in quantized weights: ", found,
            " of 500");
    CHECK(found >= 495);
  }
}

TEST_CASE("one NaN is found wherever it lies, and the largest other value is not") {
  struct Case {
    const char* dtype;
    std::size_t width;
    std::uint64_t largest;  // The next is a NaN.
  };
  for (const Case one :
       {Case{"F16", 2, 0x7C00}, Case{"BF16", 2, 0xFF80}, Case{"F32", 4, 0x7F800000},
        Case{"F8_E4M3", 1, 0xFE}, Case{"F8_E5M2", 1, 0x7C}}) {
    // The odd byte before it puts a float across each boundary between chunks.
    const std::string intact = file_of({{"U8", {1}, "w"}, dense(one.dtype, {3, 3001})});
    const TensorLayout layout = layout_in(intact);
    const Tensor& tensor = layout.tensors.back();
    const std::uint64_t last_in_chunk = 4095 - (4095 - tensor.begin) % one.width;
    for (const std::uint64_t at :
         {tensor.begin, last_in_chunk, last_in_chunk + 200 * one.width, tensor.end - one.width}) {
      INFO(one.dtype, " at ", at);
      CHECK(faults_in(with_number(intact, at, one.largest, one.width), layout, 4096).empty());
      const ContentFaults faults =
          faults_in(with_number(intact, at, one.largest + 1, one.width), layout, 4096);
      CHECK(faults.nans == Ranges{{at, one.width}});
      CHECK(faults.tensors == Texts{"t1"});
    }
  }
}

TEST_CASE("NaN on both sides of a small intact tensor do not get that one named") {
  const Weights broken{"F16", {4}, std::string(8, '\xFF')};
  CHECK(faults_in(file_of({broken, dense("F16", {4}), broken})).tensors == Texts{"t0", "t2"});
}

TEST_CASE("bytes that are not floats are never taken for NaN") {
  const std::string ones(4096, '\xFF');
  CHECK(faults_in(file_of({{"U8", {4096}, ones}, {"BF16", {2048, 1}, ones}})).empty());

  MadeGguf gguf{.tensors = {{"w", 1, {64}, 128}}};
  for (const bool is_big_endian : {false, true}) {
    gguf.is_big_endian = is_big_endian;
    const std::string file = with_number(gguf.bytes(), gguf.bytes().size() - 2, 0x7E3C, 2);
    CHECK(faults_in(file, layout_in(file, ModelFormat::gguf)).empty() == is_big_endian);
  }
}

TEST_CASE("a hole is reported to the byte from 64 KiB on, and a shorter one is not") {
  const std::string intact = file_of({{"F16", {200, 1000}, std::string(400'000, 'w')}});
  CHECK(faults_in(test::with_zeros(intact, 70'001, 65'536)).holes == Ranges{{70'001, 65'536}});
  CHECK(faults_in(test::with_zeros(intact, 70'001, 65'535)).empty());
}

TEST_CASE("the zeros that a stopped download leaves up to the end of the file are a hole") {
  const std::string intact = file_of({dense("F16", {200, 1000}), dense("F16", {200, 1000})});
  const ContentFaults faults =
      faults_in(test::with_zeros(intact, 300'000, intact.size() - 300'000));
  CHECK(faults.tensors == Texts{"t0", "t1"});
  CHECK(faults.holes.at(0).end() == intact.size());
}

TEST_CASE("the zeros that intact models have are no holes") {
  const Weights matrix = dense("F16", {200, 1000});
  const Weights nothing = zeroed(matrix, 0);
  Weights padded_both_ways = zeroed(matrix, 100 * 2000);
  Weights sparse = zeroed(matrix, 50 * 2000, 60 * 2000);
  test::Random random(1);
  for (std::size_t row = 0; row < 200; ++row) {
    padded_both_ways = zeroed(std::move(padded_both_ways), row * 2000 + 1200, 800);
  }
  for (std::size_t at = 0; at < sparse.bytes.size(); at += 2) {
    if (random.below(20) > 0) {
      sparse.bytes[at] = sparse.bytes[at + 1] = '\0';
    }
  }

  CHECK(faults_in(file_of({matrix, nothing, matrix})).empty());
  CHECK(faults_in(file_of({zeroed(matrix, 37 * 2000, 99 * 2000)})).empty());
  CHECK(faults_in(file_of({padded_both_ways, matrix})).empty());
  CHECK(faults_in(file_of({sparse})).empty());
  CHECK(faults_in(file_of({nothing, zeroed(dense("F32", {2304}), 0, 768 * 4)})).empty());
  CHECK(faults_in(file_of({zeroed(dense("F32", {64, 96, 3, 3}), 10 * 3456, 30 * 3456)})).empty());
}

TEST_CASE("a member's CRC is checked across chunks in any order, and a CRC of 0 proves nothing") {
  // The check value of CRC-32 that every catalogue gives, and that of a million zeros.
  const std::string file = std::string(4090, 'x') + "123456789" + std::string(1'000'000, '\0');
  TensorLayout layout{.checksums = {{{4090, 9}, 0xCBF43926}, {{4099, 1'000'000}, 0x1279CB9E}}};
  CHECK(faults_in(file, layout, 4096).empty());
  for (const std::size_t offset : {4090U, 4098U, 700'000U}) {
    const ContentFaults faults = faults_in(test::with_bit_flipped(file, offset), layout, 4096);
    REQUIRE(faults.failed_checksums.size() == 1);
    CHECK(overlaps(faults.all_ranges(), {offset, 1}));
  }
  CHECK(layout_in(MadeZip().bytes(), ModelFormat::archive).checksums.empty());
}

}  // namespace blobcheck::formats
