#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/system.h"
#include "cli/notify/news.h"

// Each system has a program that can show a notification, so none needs a library.
namespace blobcheck::cli {

// Any one of them will do. The first is the most likely to be installed.
std::vector<std::vector<std::string>> commands_to_show(const Notification& notification,
                                                       System system = kThisSystem);

// Why it was not shown, or nothing. It blocks.
std::string show_on_desktop(const Notification& notification, const std::stop_token& stop);

}  // namespace blobcheck::cli
