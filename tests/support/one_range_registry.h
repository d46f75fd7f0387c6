#pragma once

#include <memory>
#include <string>

#include "base/ranges.h"

namespace blobcheck::test {

// Answers every request on loopback with one range of one blob.
class OneRangeRegistry {
 public:
  OneRangeRegistry(const std::string& blob, ByteRange range);
  OneRangeRegistry(const OneRangeRegistry&) = delete;
  OneRangeRegistry& operator=(const OneRangeRegistry&) = delete;
  ~OneRangeRegistry();

  [[nodiscard]] unsigned port() const;

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace blobcheck::test
