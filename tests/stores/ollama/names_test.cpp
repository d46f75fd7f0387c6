#include "stores/ollama/names.h"

#include "support/testing.h"

namespace blobcheck::stores::ollama {
namespace {

TEST_CASE("every spelling of a name has the same key, and any other name has another") {
  const std::string key = ModelName::parse("llama3.2").key();
  for (const char* same : {"llama3.2:latest", "Llama3.2:LATEST", "library/llama3.2",
                           "registry.ollama.ai/library/llama3.2", "ollama.com/library/llama3.2",
                           "https://registry.ollama.ai/library/llama3.2:latest"}) {
    CHECK(ModelName::parse(same).key() == key);
  }
  for (const char* other : {"llama3", "llama3.2:3b", "me/llama3.2", "localhost/library/llama3.2"}) {
    CHECK(ModelName::parse(other).key() != key);
  }
}

TEST_CASE("a name is shown as `ollama list` shows it, and a port is not taken for a tag") {
  CHECK(ModelName::parse("registry.ollama.ai/library/m").shown() == "m:latest");
  CHECK(ModelName::parse("registry.ollama.ai/me/m:7b").shown() == "me/m:7b");
  CHECK(ModelName::parse("localhost:5000/library/m").shown() == "localhost:5000/library/m:latest");
}

TEST_CASE("each part of a name allows just its own letters and length") {
  CHECK(is_valid(NamePart::host, "127.0.0.1:5000"));
  CHECK(is_valid(NamePart::host, std::string(350, 'h')));
  CHECK(is_valid(NamePart::tag, "_Q4.k-m"));
  CHECK(is_valid(NamePart::model, std::string(80, 'm')));
  CHECK_FALSE(is_valid(NamePart::name_space, "a.b"));
  CHECK_FALSE(is_valid(NamePart::model, std::string(81, 'm')));
  for (const char* tag : {"", ".DS_Store", "-x", "a:b", "a b", "latest~", "caf\xc3\xa9"}) {
    CHECK_FALSE(is_valid(NamePart::tag, tag));
  }
}

}  // namespace
}  // namespace blobcheck::stores::ollama
