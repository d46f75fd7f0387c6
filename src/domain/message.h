#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace blobcheck {

// Text that is formatted where it arises, and printed as it is. No code may inspect it.
struct Verbatim {
  std::string text;
  bool operator==(const Verbatim&) const = default;
};
std::variant<Verbatim> topic_of(const Verbatim&);

// Something to tell the user, as a value. report/wording/ has the sentence for it.
//
// Any fact of domain/messages/ converts to one. Each file there lists its facts in a variant, its
// Topic, and declares `topic_of` beside them, so that only those who use a topic compile it.
class Message;
namespace report {
std::string words_for(const Message& message);
}

class Message : public std::string {
 public:
  Message() = default;  // It says nothing.
  template <typename Fact>
  requires(!std::same_as<Fact, Message>) && requires(Fact fact) { topic_of(fact); }
  Message(Fact fact)
      : content_(std::make_shared<Holder<decltype(topic_of(fact))>>(std::move(fact))) {
    assign(report::words_for(*this));
  }
  Message(std::string text) : std::string(std::move(text)) {}
  Message(const char* text) : std::string(text) {}

  // Null if it is of another topic.
  template <typename Topic>
  [[nodiscard]] const Topic* about() const {
    const auto* const holder = dynamic_cast<const Holder<Topic>*>(content_.get());
    return holder != nullptr ? &holder->topic : nullptr;
  }

  // Null if it is another fact.
  template <typename Fact>
  [[nodiscard]] const Fact* as() const {
    return std::get_if<Fact>(about<decltype(topic_of(std::declval<Fact>()))>());
  }

  template <typename Fact>
  requires std::is_enum_v<Fact>
  bool operator==(Fact fact) const { return *this == Message(fact); }

 private:
  struct Content {
    virtual ~Content() = default;
  };

  template <typename Topic>
  struct Holder final : Content {
    explicit Holder(Topic value) : topic(std::move(value)) {}
    Topic topic;
  };

  std::shared_ptr<const Content> content_;
};

}  // namespace blobcheck
