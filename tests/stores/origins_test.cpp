#include "stores/origins/origins.h"

#include <fmt/format.h>

#include "stores/origins/clues.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace blobcheck::stores::origins {
namespace {

struct DiskWithClues {
  test::Scratch scratch;
  test::ScopedVariable home{kIsWindows ? "USERPROFILE" : "HOME", scratch.path("home")};
  Inventory inventory{.root = scratch.path()};

  std::vector<Lead> leads(const StorePath& path, const std::vector<Use>& uses = {},
                          const PlainFile* plain = nullptr) const {
    return OriginFinder(inventory, {}).leads_for(path, uses, plain);
  }
  Texts origins(const StorePath& path, const PlainFile* plain = nullptr) const {
    Texts texts;
    for (const Lead& lead : leads(path, {}, plain)) {
      texts.push_back(lead.where.text());
    }
    return texts;
  }
};

TEST_CASE_FIXTURE(DiskWithClues, "a sidecar gives identifiers without a digest") {
  scratch.write(
      "a.civitai.info",
      R"({"id": 7, "files": [{"id": 70, "name": "x.ckpt"}, {"id": 71, "name": "x.safetensors"}]})");
  scratch.write("b.cm-info.json", R"({"VersionId": 8, "RemoteFileId": "80"})");
  scratch.write("c.metadata.json",
                R"({"civitai": {"id": 9}, "hf_url": "https://huggingface.co/acme/tiny"})");
  CHECK(origins("a.safetensors") == Texts{"civitai:7::71"});
  CHECK(origins("b.safetensors") == Texts{"civitai:8::80"});
  CHECK(origins("c.safetensors") == Texts{"civitai:9::", "huggingface:acme/tiny::"});
  CHECK(origins("a.png").empty());
}

TEST_CASE_FIXTURE(DiskWithClues,
                  "a skeleton, a broken sidecar and an id that is no number are no leads") {
  for (const char* const text : {R"({"id": 7, "skeleton_file": true})", R"({"id": 7)",
                                 R"({"id": "../7"})", R"({"id": -7})"}) {
    scratch.write("a.civitai.info", text);
    CHECK(origins("a.safetensors").empty());
  }
}

TEST_CASE_FIXTURE(DiskWithClues, "a job of LM Studio's gives the origin of its own file") {
  scratch.write("studio/.internal/download-jobs-info.json", R"({"jobs": [{"tasks": [
      {"request": {"savePath": "C:\\s\\models\\a\\m.gguf", "url": "https://huggingface.co/o/r/resolve/main/m.gguf"}},
      {"request": {"savePath": "/s/models/b/m.gguf",
                   "url": "https://search.lmstudio.ai/v1/hf-proxy/o/p/resolve/main/m.gguf"}}]}]})");
  CHECK(leads("studio/models/a/m.gguf").at(0).where.project == "o/r");
  CHECK(leads("studio/models/b/m.gguf").at(0).where.project == "o/p");
  CHECK(origins("studio/models/c/m.gguf").empty());
}

TEST_CASE_FIXTURE(
    DiskWithClues,
    "a snapshot gives its repo, its commit and its top, and a local directory nothing") {
  const std::string commit(40, 'c');
  const StorePath top = StorePath("datasets--o--r/snapshots") / commit;
  inventory.referrers = {
      {.path = top / "a/m.bin", .file = FileName{"a/m.bin", commit}},
      {.path = ".cache/huggingface/download/m.bin.metadata", .file = FileName{"m.bin", commit}}};
  const Lead lead = leads(top / "a/m.bin", {{0}}).at(0);
  CHECK(lead.where.text() == "huggingface:datasets/o/r:" + commit + ":a/m.bin");
  CHECK((lead.top == inventory.path_to(top)));
  CHECK(leads("m.bin", {{1}}).empty());
}

TEST_CASE_FIXTURE(DiskWithClues, "the nearest clone gives its remotes and the path in it") {
  scratch.write("c/.git/config",
                "[remote \"fork\"]\n\turl = git@hf.co:me/r.git\n"
                "[submodule \"s\"]\n\turl = https://huggingface.co/o/sub\n"
                "[remote \"origin\"]\n\tURL = \"https://me:hf_secret@huggingface.co/o/r\" # why\n");
  scratch.write("c/.git/modules/s/config",
                "[remote \"origin\"]\nurl=https://huggingface.co/o/sub\n");
  scratch.write("c/s/.git", "gitdir: ../.git/modules/s\n");
  scratch.write("c/other/.git/config", "[remote \"origin\"]\nurl = https://example.org/o/r\n");
  CHECK(origins("c/q4/m.gguf") ==
        Texts{"huggingface:o/r::q4/m.gguf", "huggingface:me/r::q4/m.gguf"});
  CHECK_FALSE(leads("c/q4/m.gguf").at(0).top);
  CHECK(origins("c/s/m.gguf") == Texts{"huggingface:o/sub::m.gguf"});
  CHECK(origins("c/other/m.gguf").empty());
}

TEST_CASE_FIXTURE(DiskWithClues, "a path is a guess only below the models directory of LM Studio") {
  scratch.write(
      "home/.lmstudio/settings.json",
      fmt::format(R"({{"downloadsFolder": "{}"}})", Path(scratch.path("big")).generic_string()));
  for (const char* const models : {"x/.lmstudio/models", "x/.cache/lm-studio/models", "big"}) {
    inventory.root = scratch.path(std::string(models) + "/o/r/q4");
    const Lead lead = leads("m.gguf").at(0);
    CHECK(lead.where.text() == "huggingface:o/r::q4/m.gguf");
    CHECK(lead.is_guess);
    CHECK((lead.top == inventory.root.parent_path()));
  }
  inventory.root = scratch.path();
  for (const char* const path : {"models/o/r/m.gguf", "x/.lmstudio/models/o/m.gguf",
                                 "home/.cache/modelscope/hub/models/o/r/m.gguf"}) {
    CHECK(origins(StorePath(std::string_view(path))).empty());
  }
}

TEST_CASE_FIXTURE(DiskWithClues, "leads come most reliable first, each once, and without a query" *
                                     needs_posix()) {
  const std::string repo = ".lmstudio/models/o/guess/";
  scratch.write(repo + ".git/config",
                "[remote \"origin\"]\nurl = https://huggingface.co/o/clone\n");
  scratch.write(repo + "m.gguf:Zone.Identifier",
                "[ZoneTransfer]\r\nReferrerUrl=https://example.org/o/r\r\n"
                "HostUrl=https://huggingface.co/o/mark/resolve/v1/m.gguf?token=secret\r\n");
  scratch.write(repo + "m.civitai.info", R"({"id": 7})");
  scratch.write(repo + "m.cm-info.json", R"({"VersionId": 7})");
  const PlainFile plain{.provenance = Provenance{"civitai", "1", "", "2"}};
  CHECK(origins(StorePath(repo + "m.gguf"), &plain) ==
        Texts{"civitai:1::2", "civitai:7::", "huggingface:o/mark:v1:m.gguf",
              "huggingface:o/clone::m.gguf", "huggingface:o/guess::m.gguf"});
}

TEST_CASE("the mark of Windows gives its download before its page") {
  CHECK(urls_in_zone_identifier("[ZoneTransfer]\r\nZoneId=3\r\nReferrerUrl=b\r\nHostUrl=a\r\n") ==
        Texts{"a", "b"});
  CHECK(urls_in_zone_identifier("[ZoneTransfer]\r\nZoneId=3\r\n").empty());
}

TEST_CASE("the mark of macOS gives its ASCII strings, and nothing once it is cut") {
  using namespace std::string_view_literals;
  // Python's plistlib wrote it, of a long string, one that is not ASCII, and a short one.
  constexpr std::string_view kList =
      "\142\160\154\151\163\164\060\060\243\001\002\003\137\020\027\150\164\164\160\163\072\057"
      "\057\141\056\145\170\141\155\160\154\145\057\146\151\162\163\164\141\000\351\121\142\010"
      "\014\046\051\000\000\000\000\000\000\001\001\000\000\000\000\000\000\000\004\000\000\000"
      "\000\000\000\000\000\000\000\000\000\000\000\000\053"sv;
  CHECK(urls_in_where_froms(kList) == Texts{"https://a.example/first", "b"});
  CHECK(urls_in_where_froms(kList.substr(0, kList.size() / 2)).empty());
}

}  // namespace
}  // namespace blobcheck::stores::origins
