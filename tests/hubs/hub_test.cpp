#include "hubs/hub.h"

#include "hubs/civitai.h"
#include "hubs/huggingface.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::hubs {
namespace {

struct Endpoints {
  test::ScopedVariable first{"HF_ENDPOINT", "http://127.0.0.1:9/hub"};
  test::ScopedVariable second{"BLOBCHECK_CIVITAI_ENDPOINT", "http://127.0.0.1:8"};
};

std::string identifiers(const std::optional<Provenance>& where) {
  return where ? where->hub + '|' + where->project + '|' + where->revision + '|' + where->file : "";
}

std::string url_of(const Provenance& where) {
  return origin_of(where).value_or(Origin()).address;
}

std::optional<PublishedFile> listed(const std::string& entry) {
  return huggingface::parse_file(formats::parse_json(entry), {"huggingface", "a/b", "c", ""});
}

TEST_CASE("a file's address on Hugging Face or a mirror gives its repo, revision and path") {
  const Endpoints endpoints;
  for (const std::string site :
       {"https://huggingface.co", "HTTPS://me:secret@HF.co:443", "https://hf-mirror.com",
        "http://127.0.0.1:9/hub", "https://search.lmstudio.ai/v1/hf-proxy"}) {
    CAPTURE(site);
    CHECK(identifiers(recognise(site + "/a/b/resolve/main/d/e%20f.gguf?download=true#top")) ==
          "huggingface|a/b|main|d/e f.gguf");
  }
  const auto at_hub = [](const std::string& path) {
    return identifiers(recognise("https://huggingface.co/" + path));
  };
  CHECK(at_hub("datasets/a/b/blob/refs%2Fpr%2F1/f") == "huggingface|datasets/a/b|refs/pr/1|f");
  CHECK(at_hub("spaces/a/b/resolve/refs/pr/1/f") == "huggingface|spaces/a/b|refs/pr/1|f");
  CHECK(at_hub("gpt2/resolve/main/f") == "huggingface|gpt2|main|f");
  CHECK(at_hub("a/blob/resolve/main/f") == "huggingface|a/blob|main|f");
  CHECK(at_hub("a/b/tree/v1/directory") == "huggingface|a/b|v1|");
}

TEST_CASE("a repo's page and its Git remotes give the repo alone") {
  const Endpoints endpoints;
  for (const char* const url : {"https://huggingface.co/a/b/", "https://u:t@huggingface.co/a/b.git",
                                "https://hf.co/a/b/discussions/3", "git@hf.co:a/b",
                                "git@hf.co:a/b.git", "ssh://git@hf.co/a/b.git"}) {
    CAPTURE(url);
    CHECK(identifiers(recognise(url)) == "huggingface|a/b||");
  }
}

TEST_CASE("no address of another site, of a CDN, or that climbs is recognised") {
  const Endpoints endpoints;
  for (const char* const url :
       {"", "a/b", "https://example.org/a/b", "https://huggingface.co.example.org/a/b",
        "https://huggingface.co@example.org/a/b", "https://example.org/@hf.co/a/b",
        "https://example.org\\@hf.co/a/b", "https://cdn-lfs.huggingface.co/repos/ab/cd",
        "https://search.lmstudio.ai/a/b", "http://127.0.0.1:9/a/b", "ftp://hf.co/a/b",
        "https://hf.co/docs/hub", "https://hf.co/datasets/a", "https://hf.co/a/%2E%2E",
        "https://hf.co/a/b/resolve/main/..%2Ff", "https://hf.co/a/b/resolve/../f",
        "https://civitai.com/models/3", "https://civitai.com/api/download/models/7x",
        "https://example.org/api/download/models/7"}) {
    CAPTURE(url);
    CHECK(identifiers(recognise(url)) == "");
  }
}

TEST_CASE("Civitai's downloads and pages give the version") {
  const Endpoints endpoints;
  CHECK(identifiers(recognise("https://civitai.com/api/download/models/7?token=s&fileId=11")) ==
        "civitai|7||11");
  CHECK(identifiers(recognise("http://127.0.0.1:8/api/download/models/7")) == "civitai|7||");
  CHECK(identifiers(recognise("https://civitai.com/models/3/name?modelVersionId=7")) ==
        "civitai|7||");
}

TEST_CASE("a repo is given as a name with an optional revision, or as a URL") {
  const Endpoints endpoints;
  CHECK(identifiers(parse_repo("a/b")) == "huggingface|a/b||");
  CHECK(identifiers(parse_repo("datasets/a/b@refs/pr/1")) == "huggingface|datasets/a/b|refs/pr/1|");
  CHECK(identifiers(parse_repo("https://hf.co/a/b/tree/v1")) == "huggingface|a/b|v1|");
  for (const char* const text : {"", "a", "a/", "/b", "a/b/c", "a/b@", "a/b@..", "../b", "a/b?c",
                                 "a b/c", "https://example.org/a/b"}) {
    CAPTURE(text);
    CHECK(identifiers(parse_repo(text)) == "");
  }
}

TEST_CASE("a download's address is at the endpoint, with its identifiers encoded") {
  const Endpoints endpoints;
  CHECK(url_of({"huggingface", "a/b", "x/y", "d/e?#.gguf"}) ==
        "http://127.0.0.1:9/hub/a/b/resolve/x%2Fy/d/e%3F%23.gguf");
  CHECK(url_of({"huggingface", "a/b", "", "f"}) == "http://127.0.0.1:9/hub/a/b/resolve/main/f");
  CHECK(url_of({"civitai", "7", "", "11"}) == "http://127.0.0.1:8/api/download/models/7?fileId=11");
}

TEST_CASE("identifiers that are incomplete, or could lead elsewhere, have no address") {
  const Endpoints endpoints;
  for (const Provenance& where : std::vector<Provenance>{{"huggingface", "a/b", "", ""},
                                                         {"huggingface", "../b", "", "f"},
                                                         {"huggingface", "api/b", "", "f"},
                                                         {"huggingface", "a/b", "..", "f"},
                                                         {"huggingface", "a/b", "", "../f"},
                                                         {"civitai", "7", "", ""},
                                                         {"civitai", "../7", "", "11"},
                                                         {"civitai", "7", "", "1&x=2"},
                                                         {"other", "a/b", "", "f"}}) {
    CAPTURE(identifiers(where));
    CHECK(url_of(where) == "");
  }
}

TEST_CASE("a listed large file has its SHA-256, and a small one its Git id") {
  const std::string git(40, 'a');
  const std::string sha(64, 'b');
  const auto small = listed(R"({"rfilename":"d/f","size":3,"blobId":")" + git + "\"}").value();
  CHECK(small.digest == Digest{Algorithm::git_sha1, git});
  CHECK(identifiers(small.where) == "huggingface|a/b|c|d/f");
  for (const std::string key : {"sha256", "oid"}) {
    const auto large = listed(R"({"path":"f","oid":")" + git + R"(","lfs":{"size":9,")" + key +
                              "\":\"" + sha + "\"}}")
                           .value();
    CHECK(large.digest == Digest{Algorithm::sha256, sha});
    CHECK(large.size == 9);
    CHECK(large.withheld == "");
  }
}

TEST_CASE("a large file whose digest is hidden does not get that of its pointer") {
  const auto file = listed(R"({"path":"f","oid":")" + std::string(40, 'a') +
                           R"(","lfs":{"size":9,"oid":")" + std::string(64, '*') + "\"}}")
                        .value();
  CHECK(file.digest.hex == "");
  CHECK(file.withheld.find("gated") != std::string::npos);
}

TEST_CASE("directories, and paths that are not plain, are left out of a listing") {
  CHECK(!listed(R"({"type":"directory","path":"d"})"));
  for (const std::string path : {"", "/f", "../f", "d/../f", "d//f", "f\\u0000"}) {
    CAPTURE(path);
    CHECK(!listed(R"({"path":")" + path + "\"}"));
  }
}

TEST_CASE("a version on Civitai gives each file's id, rough size and hashes in lower case") {
  const auto files = civitai::parse_version(formats::parse_json(
      R"({"id":7,"files":[{"id":1,"name":"../f"},{"name":"f"},{"id":2,"name":"new"},
          {"id":11,"name":"f","sizeKB":1.5,"hashes":{"AutoV3":"ABCDEF012345","SHA256":")" +
      std::string(64, 'B') + "\"}}]}"));
  REQUIRE(files.value().size() == 2);
  CHECK(files->front().withheld != "");
  const PublishedFile& file = files->back();
  CHECK(identifiers(file.where) == "civitai|7||11");
  CHECK(file.digest.hex == std::string(64, 'b'));
  CHECK(file.tensor_data_hash == "abcdef012345");
  CHECK(file.size == 1536);
  CHECK(!file.has_exact_size);
  CHECK(!civitai::parse_version(formats::parse_json(R"({"error":"none"})")));
}

}  // namespace
}  // namespace blobcheck::hubs
