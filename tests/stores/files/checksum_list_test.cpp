#include "stores/files/checksum_list.h"

#include "hash/hasher.h"
#include "stores/files/algorithm_names.h"
#include "support/testing.h"

namespace blobcheck::stores::files {
namespace {

TEST_CASE("MD5 and SHA-1 give the answers of their standards, and name no blob of a store") {
  for (const char* const text :
       {"md5:900150983cd24fb0d6963f7d28e17f72", "sha1:a9993e364706816aba3e25717850c26c9cd0d89d"}) {
    const Digest digest = Digest::parse(text).value();
    CHECK(hash::digest_of(digest.algorithm, "abc") == digest);
    CHECK_FALSE(Digest::parse_blob_name(text));
  }
  CHECK(Digest::parse_blob_name("sha256:" + std::string(64, 'a')));
}

TEST_CASE("only the two oldest names of lists are strict, and other files are no lists") {
  CHECK(list_name_of("SHA256SUMS").value().is_strict);
  CHECK(list_name_of("m.gguf.sha256").value().is_strict);
  for (const char* const name : {"sha256sums", "m.SHA256", "md5sum.txt", "m.gguf.md5.txt"}) {
    CHECK_FALSE(list_name_of(name).value().is_strict);
  }
  for (const char* const name : {"md5", "sha256sum", ".m.md5", "notes.txt", "md5.py", "m.gguf"}) {
    CHECK_FALSE(list_name_of(name));
  }
}

TEST_CASE("a list is foreign by its own name, and not by that of its model") {
  CHECK(list_name_of("B2SUMS").value().is_foreign);
  CHECK(list_name_of("m.gguf.b3").value().is_foreign);
  CHECK_FALSE(list_name_of("blake-lora.safetensors.md5").value().is_foreign);
}

TEST_CASE("a typed digest may have a label, which must fit its length") {
  const std::string hex(64, 'a');
  for (const char* const label : {"", " sha256:", "SHA256: ", "SHA-256 = ", "SHA2-256\t"}) {
    CHECK(parse_typed_digest(label + hex + ' ') == Digest::from_hex(Algorithm::sha256, hex));
  }
  for (const char* const label : {"md5:", "sha3-256:", "a", "crc:"}) {
    CHECK_FALSE(parse_typed_digest(label + hex));
  }
}

}  // namespace
}  // namespace blobcheck::stores::files
