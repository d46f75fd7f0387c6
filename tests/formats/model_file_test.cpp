#include <array>
#include <tuple>

#include "formats/made_files.h"

namespace blobcheck::formats {
namespace {

constexpr std::array kWithHeader{ModelFormat::gguf, ModelFormat::safetensors};
constexpr std::array kWeights{ModelFormat::gguf, ModelFormat::safetensors, ModelFormat::any};

TEST_CASE("an LFS pointer is unloadable under any name, and its message gives cause and size") {
  const std::string pointer =
      "version https://git-lfs.github.com/spec/v1\r\noid sha256:" + std::string(64, 'a') +
      "\r\nsize 2147483648\r\n";
  for (const ModelFormat format :
       {ModelFormat::gguf, ModelFormat::safetensors, ModelFormat::archive, ModelFormat::any}) {
    const Structure found = examined(pointer, format);
    CHECK(found.shape == Shape::malformed);
    CHECK(found.is_unloadable);
    CHECK(found.is_lfs_pointer);
    CHECK(says(found, "2.0 GiB"));
    CHECK(says(found, "cloned without Git LFS"));
  }
}

TEST_CASE("a web page in place of weights is unloadable") {
  for (const char* const page :
       {"<!DOCTYPE html><title>Sign in</title>", "\xEF\xBB\xBF\n <html lang=en>",
        "<!-- proxy -->\n<HTML>", "<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code>"}) {
    for (const ModelFormat format : kWeights) {
      const Structure found = examined(page, format);
      CHECK(found.is_unloadable);
      CHECK_FALSE(found.is_lfs_pointer);
      CHECK(says(found, "web page"));
    }
  }
}

TEST_CASE("a safetensors file is intact though its length spells the start of something else") {
  for (const std::size_t length : {std::size_t{'<'}, std::size_t{0x0280}, std::size_t{0x4B50},
                                   std::size_t{0x100}, std::size_t{0x10000}}) {
    std::string header = R"({"__metadata__":{"card":"<html>"}})";
    header.resize(length, ' ');
    CHECK(examined(made_safetensors(header, 0), ModelFormat::safetensors).shape == Shape::intact);
  }
}

TEST_CASE("zeros for a header are unloadable only where a name promises one") {
  for (const ModelFormat format : kWeights) {
    const Structure found = examined(std::string(512, '\0') + "weights", format);
    CHECK(found.shape == Shape::zero_header);
    CHECK(found.is_unloadable == (format != ModelFormat::any));
  }
}

TEST_CASE("an empty file is truncated if its name promises a header, and else unknown") {
  for (const ModelFormat format : kWithHeader) {
    CHECK(examined("", format).shape == Shape::truncated);
  }
  CHECK(examined("", ModelFormat::any).shape == Shape::unknown);
}

TEST_CASE("a file with PyTorch's ending that begins as no model and no pointer is no model") {
  for (const std::string& bytes : {std::string(), std::string(99, '\0'), std::string("PK, plain"),
                                   std::string("\x80\x02\x8a\x0a"), std::string("<html>")}) {
    const Structure found = examined(bytes, ModelFormat::archive);
    CHECK(found.shape == Shape::no_model);
    CHECK(found.fault.empty());
  }
}

TEST_CASE("noise in an unnamed layer is unknown, even with a brace where safetensors has one") {
  test::Random random(6);
  for (int round = 0; round < 500; ++round) {
    std::string bytes = random.bytes(random.between(10, 2000));
    bytes[8] = '{';
    REQUIRE(examined(bytes, ModelFormat::any).shape == Shape::unknown);
  }
}

TEST_CASE(
    "text or noise under a format's name is malformed, which is no proof that nothing loads it") {
  for (const ModelFormat format : kWithHeader) {
    for (const std::string& bytes : {std::string("Entry not found"), test::Random(7).bytes(999)}) {
      const Structure found = examined(bytes, format);
      CHECK(found.shape == Shape::malformed);
      CHECK_FALSE(found.is_unloadable);
      CHECK(says(found, "it is text") == (bytes.size() < 999));
    }
  }
}

TEST_CASE("a renamed model is malformed, though it may load, and is called what it is") {
  const std::vector<std::tuple<std::string, ModelFormat, std::string>> renamed{
      {MadeGguf().bytes(), ModelFormat::safetensors, "begins as a GGUF file"},
      {made_safetensors(), ModelFormat::gguf, "begins as a safetensors file"},
      {MadeZip().bytes(), ModelFormat::safetensors, "begins as a zip archive"},
  };
  for (const auto& [bytes, format, words] : renamed) {
    const Structure whole = examined(bytes, format);
    CHECK(whole.shape == Shape::malformed);
    CHECK_FALSE(whole.is_unloadable);
    CHECK(says(whole, "its name says"));
    const Structure cut = examined(bytes.substr(0, bytes.size() - 1), format);
    CHECK(cut.shape == Shape::malformed);
    CHECK_FALSE(cut.is_unloadable);
    CHECK(says(cut, words));
  }
}

TEST_CASE("a model in a format that we do not read is unknown, unless its name promises another") {
  for (const std::string magic : {"tjgg", "lmgg", "PWRI", "\x80\x02\x8a\x0a"}) {
    const std::string bytes = magic + number_bytes(3, 4) + "weights";
    CHECK(examined(bytes, ModelFormat::any).shape == Shape::unknown);
    CHECK(examined(bytes, ModelFormat::safetensors).shape == Shape::malformed);
    CHECK(examined(bytes, ModelFormat::gguf).shape ==
          (magic == "PWRI" ? Shape::unknown : Shape::malformed));
  }
}

TEST_CASE("a small header costs one small read, however long the file") {
  SparseFile gguf{MadeGguf{{{"w", 24, {kGiB}, 0}}}.bytes()};
  SparseFile safetensors{made_safetensors("{" + tensor_json("w", 0, kGiB) + "}", 0)};
  for (SparseFile* const file : {&gguf, &safetensors}) {
    file->size += kGiB;
    CHECK(file->examined_as(ModelFormat::any).shape == Shape::intact);
    CHECK(file->bytes_read == 4 * kKiB);
  }
}

TEST_CASE("a read that fails is the caller's to report, in the middle of a header too") {
  const std::string padding(9000, ' ');
  MadeGguf gguf;
  gguf.add("s", 8, gguf.text(padding));
  for (const std::string& bytes :
       {gguf.bytes(), made_safetensors("{" + padding + "}", 0), MadeZip{padding}.bytes()}) {
    SparseFile file{bytes};
    const auto read = [&](std::span<std::byte> buffer, std::uint64_t offset) {
      if (offset > 0) {
        throw Stopped();
      }
      file.read(buffer, offset);
    };
    CHECK_THROWS_AS(examine({file.size, read}, ModelFormat::any), Stopped);
  }
}

}  // namespace
}  // namespace blobcheck::formats
