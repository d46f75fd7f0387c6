#include "repair/sources/empty_file.h"

#include "domain/messages/repair.h"

namespace blobcheck::repair {
namespace {

class EmptyFileOffer final : public Offer {
 public:
  [[nodiscard]] bool may_wait_for_server() const override { return false; }

  Message describe() override { return about_repair::Plain::would_write_empty_file; }

  Message supply(Draft& copy) override {
    copy.start_empty(0);
    return about_repair::Plain::wrote_empty_file;
  }
};

}  // namespace

std::unique_ptr<Offer> EmptyFile::offer(const WantedBlob& wanted) {
  return wanted.size() == 0U ? std::make_unique<EmptyFileOffer>() : nullptr;
}

}  // namespace blobcheck::repair
