// What the command's pages share. The pages have no script, and load nothing.
#pragma once

#include <string>

#include "base/text.h"

namespace roceway::cli {

// Makes text from outside safe for an element or for an attribute in quotes.
[[nodiscard]] std::string escaped(const std::string& text);
// The start of a page, up to the body's first element. `style` adds to the rules for text and for
// notes.
[[nodiscard]] std::string page_head(const std::string& title, const char* style);
[[nodiscard]] std::string table_as_html(const Table& table);

}  // namespace roceway::cli
