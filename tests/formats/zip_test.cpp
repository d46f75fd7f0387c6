#include "formats/made_files.h"

namespace blobcheck::formats {
namespace {

Structure as_archive(const std::string& bytes) {
  return examined(bytes, ModelFormat::archive);
}

TEST_CASE("a zip is intact with or without ZIP64, whatever its comment") {
  const std::string false_record = "PK\5\6" + std::string(18, '\0');
  for (const bool is_zip64 : {false, true}) {
    for (const std::string& comment : {std::string(), false_record, std::string(65535, 'c')}) {
      const std::string bytes = MadeZip{.comment = comment, .is_zip64 = is_zip64}.bytes();
      CHECK(as_archive(bytes).shape == Shape::intact);
      CHECK(as_archive(bytes).declared_size == bytes.size());
    }
  }
  CHECK(as_archive(false_record).shape == Shape::intact);
}

TEST_CASE("every cut of a zip is truncated, and unloadable unless it takes only the comment") {
  test::Random random(5);
  for (const bool is_zip64 : {false, true}) {
    const std::string bytes = MadeZip{random.bytes(300), "note", is_zip64}.bytes();
    for (std::size_t size = 4; size < bytes.size(); ++size) {
      INFO("cut at ", size);
      const Structure found = as_archive(bytes.substr(0, size));
      REQUIRE(found.shape == Shape::truncated);
      REQUIRE(found.is_unloadable == (size < bytes.size() - 4));
    }
  }
}

TEST_CASE("the end record of an archive stored in a zip does not hide a cut") {
  const std::string bytes = MadeZip{MadeZip().bytes()}.bytes();
  CHECK(as_archive(bytes).shape == Shape::intact);
  for (std::size_t size = 4; size < bytes.size(); ++size) {
    REQUIRE_FALSE(as_archive(bytes.substr(0, size)).fault.empty());
  }
}

TEST_CASE("a zip of over 4 GiB is judged from its ends, and offsets that wrap raise no alarm") {
  for (const bool is_zip64 : {false, true}) {
    const MadeZip made{.is_zip64 = is_zip64};
    const std::string ending = made.ending(5 * kGiB);
    SparseFile file{made.member(), 5 * kGiB + ending.size(), ending};
    CHECK(file.examined_as(ModelFormat::archive).shape ==
          (is_zip64 ? Shape::intact : Shape::unknown));
    CHECK(file.bytes_read < 80 * kKiB);
  }
}

TEST_CASE("a zip whose end was never written is truncated, and only its tail is searched") {
  SparseFile file{MadeZip().member(), 5 * kGiB};
  CHECK(file.examined_as(ModelFormat::archive).shape == Shape::truncated);
  CHECK(file.bytes_read < 80 * kKiB);
}

TEST_CASE("a zip may be padded with zeros, and other bytes around it make it oversized") {
  for (const bool is_zip64 : {false, true}) {
    const std::string bytes = MadeZip{.is_zip64 = is_zip64}.bytes();
    CHECK(as_archive(bytes + std::string(10'000, '\0')).shape == Shape::intact);
    for (const std::string& longer : {bytes + "x", bytes.substr(0, 60) + bytes}) {
      const Structure found = as_archive(longer);
      CHECK(found.shape == Shape::oversized);
      CHECK(found.declared_size == bytes.size());
      CHECK_FALSE(found.is_unloadable);
    }
  }
}

TEST_CASE("a zip whose central directory is gone is malformed") {
  const MadeZip made;
  const Structure found = as_archive(test::with_zeros(made.bytes(), made.member().size(), 8));
  CHECK(found.shape == Shape::malformed);
  CHECK(found.is_unloadable);
}

}  // namespace
}  // namespace blobcheck::formats
