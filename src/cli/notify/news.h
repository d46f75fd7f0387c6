#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "domain/event.h"

namespace blobcheck::cli {

// Plain text. Only the body has names from a store, and it does not begin with one.
struct Notification {
  std::string title;
  std::string body;
  bool is_urgent = false;
};

// How the watch was started, as far as the advice depends on it.
struct NewsContext {
  std::string program = "blobcheck";
  std::vector<std::string> options;  // That every advised command repeats.
  std::vector<std::string> repair_options;
  bool repairs = false;
};

// The latest word on each file that the user has not been told about.
class News {
 public:
  // Whether the event added any.
  bool add(const Event& event);
  [[nodiscard]] bool is_empty() const { return items_.empty(); }
  [[nodiscard]] bool has_damage() const;
  // One for all of it.
  [[nodiscard]] Notification notification(const NewsContext& context) const;

  // What is added after `mark` is kept by `forget_up_to`.
  [[nodiscard]] std::uint64_t mark() const { return added_; }
  void forget_up_to(std::uint64_t mark);

 private:
  enum class Fate : std::uint8_t { damaged, changed, repaired };

  struct Item {
    Fate fate = Fate::damaged;
    std::vector<std::string> names;
    std::uint64_t number = 0;
  };

  struct Group {
    std::vector<std::string> names;
    std::vector<std::string> stores;
  };

  [[nodiscard]] Group items_of(Fate fate) const;

  std::map<std::pair<std::string, std::string>, Item> items_;  // By store and path.
  std::uint64_t added_ = 0;
};

}  // namespace blobcheck::cli
