#include "repair/model_damage.h"

#include "support/rig.h"
#include "support/testing.h"

namespace blobcheck::repair {
namespace {

// A safetensors file with two large F16 tensors, and a small one between them.
struct PublishedModel {
  static constexpr std::size_t kHeader = 1000;
  static constexpr std::size_t kLarge = 512 * 1024;
  static constexpr std::size_t kSmall = 8 * 1024;

  // They are finite, and none is zero.
  static std::string weights(std::size_t size, std::uint64_t seed) {
    std::string bytes = test::Random(seed).bytes(size);
    for (char& byte : bytes) {
      byte = static_cast<char>((byte & 0x3E) | 1);
    }
    return bytes;
  }

  PublishedModel() {
    std::string header = "{";
    std::size_t offset = 0;
    for (const std::size_t size : {kLarge, kSmall, kLarge}) {
      header += fmt::format(R"("t{0}":{{"dtype":"F16","shape":[{1}],"data_offsets":[{0},{2}]}},)",
                            offset, size / 2, offset + size);
      offset += size;
    }
    header.back() = '}';
    header.resize(kHeader - 8, ' ');
    published = std::string("\xE0\x03\0\0\0\0\0\0", 8) + header + weights(offset, 1);
    local = published;
  }

  void put(std::size_t offset, const std::string& bytes) {
    local.replace(kHeader + offset, bytes.size(), bytes);
  }

  bool is_another_version() {
    files.write("local", local);
    files.write("published", published);
    engine::Engine engine(files.path(), rig.begin_run());
    return looks_like_another_version(
        platform::File::open_to_read(files.path("local")), ModelFormat::safetensors,
        *rig.disk.open(files.path("published"), platform::ReadMode::cached), engine);
  }

  test::Rig rig;
  test::Scratch files;
  std::string published;
  std::string local;
};

TEST_CASE_FIXTURE(PublishedModel, "a model with one large tensor trained is another version") {
  put(0, weights(kLarge, 2));
  CHECK(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a model with only a small tensor trained is another version") {
  put(kLarge, weights(kSmall, 2));
  CHECK(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a stray bit does not make another version") {
  local = test::with_bit_flipped(local, kHeader + kLarge + 100, 1);
  CHECK_FALSE(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a bad block over a small tensor does not make another version") {
  put(kLarge - 20000, weights(65536, 2));
  CHECK_FALSE(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a tensor of zeros does not make another version") {
  put(0, std::string(kLarge, '\0'));
  CHECK_FALSE(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a tensor of noise with NaN does not make another version") {
  put(0, test::Random(2).bytes(kLarge));
  CHECK_FALSE(is_another_version());
}

TEST_CASE_FIXTURE(PublishedModel, "a file that is cut short is not another version") {
  put(0, weights(kLarge, 2));
  local.resize(local.size() - 10);
  CHECK_FALSE(is_another_version());
}

}  // namespace
}  // namespace blobcheck::repair
