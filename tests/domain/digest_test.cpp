#include "domain/digest.h"

#include "support/bytes.h"
#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("a digest of each algorithm is read back from its text, with capitals made small") {
  for (const Algorithm algorithm : {Algorithm::sha256, Algorithm::sha512, Algorithm::git_sha1}) {
    const Digest digest = test::reference_digest("bytes", algorithm);
    CHECK(Digest::parse(digest.text()) == digest);
  }
  CHECK(Digest::parse("sha256:" + std::string(64, 'F')).value().hex == std::string(64, 'f'));
}

TEST_CASE("a wrong length, letter or algorithm is no digest") {
  const std::string hex(63, 'a');
  for (const std::string& text : {"sha256:" + hex, "sha256:aa" + hex, "sha256:/" + hex,
                                  "sha256:g" + hex, "sha512:a" + hex, "md5:a" + hex, "a" + hex}) {
    CHECK_FALSE(Digest::parse(text));
  }
}

}  // namespace
}  // namespace blobcheck
