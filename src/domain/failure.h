#pragma once

#include <exception>
#include <utility>

#include "domain/message.h"

namespace blobcheck {

// What blobcheck throws for a fault of the world outside it. Tell the user `message()`.
class Failure : public std::exception {
 public:
  explicit Failure(Message message) : message_(std::move(message)) {}

  [[nodiscard]] const Message& message() const { return message_; }
  [[nodiscard]] const char* what() const noexcept override { return "blobcheck::Failure"; }

 private:
  Message message_;
};

// The call's StopCondition ended the work.
class Stopped : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "blobcheck::Stopped"; }
};

}  // namespace blobcheck
