#pragma once

#include <exception>
#include <utility>

#include <string>

namespace blobcheck {

// What blobcheck throws for a fault of the world outside it. `message()` is for the user.
// Code that must decide catches a subclass with a typed cause, and never reads the text.
class Failure : public std::exception {
 public:
  explicit Failure(std::string message) : message_(std::move(message)) {}

  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

// The call's StopCondition ended the work.
class Stopped : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "blobcheck::Stopped"; }
};

}  // namespace blobcheck
