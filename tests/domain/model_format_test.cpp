#include "domain/model_format.h"

#include "support/testing.h"

namespace blobcheck {
namespace {

TEST_CASE("a file's last ending promises its format, in capitals too") {
  CHECK(format_promised_by("llama-3.1-8b.Q4_K_M.gguf") == ModelFormat::gguf);
  CHECK(format_promised_by("MODEL.GGUF") == ModelFormat::gguf);
  CHECK(format_promised_by("vae.gguf.safetensors") == ModelFormat::safetensors);
  for (const char* const name : {"a.pt", "a.pth", "a.ckpt", "pytorch_model.bin"}) {
    CHECK(format_promised_by(name) == ModelFormat::archive);
  }
}

TEST_CASE("a hidden file, a partial download or another ending promises no format") {
  for (const char* const name : {"._model.gguf", ".gguf", "model.gguf.part", "gguf", "model.", "",
                                 "model.safetensors.index.json", "modelgguf"}) {
    CHECK_FALSE(format_promised_by(name));
  }
}

}  // namespace
}  // namespace blobcheck
