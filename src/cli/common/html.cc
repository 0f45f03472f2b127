#include "cli/common/html.h"

namespace roceway::cli {

std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool special = std::string_view{"&<>\"'"}.find(c) != std::string_view::npos;
    result += special ? "&#" + std::to_string(c) + ';' : std::string(1, c);
  }
  return result;
}

std::string page_head(const std::string& title, const char* style) {
  return R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>)" +
         escaped(title) +
         R"(</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2530; background: #fff; margin: 2rem; }
h1 { font-size: 1.5rem; margin: 0; } h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem; }
p { margin: .2rem 0; max-width: 62rem; } .quiet { color: #566270; }
.note { border-left: 4px solid #8895a3; background: #f4f6f8; padding: .4rem .8rem; margin: .6rem 0;
  max-width: 62rem; overflow-wrap: anywhere; }
.fault { border-color: #b3261e; background: #fdf0ef; } .warning { border-color: #b7791f; background: #fdf7e8; }
)" + style +
         "</style></head><body>\n";
}

std::string table_as_html(const Table& table) {
  std::string html = "<table class=\"list\">";
  for (const std::vector<std::string>& row : table.rows()) {
    const std::string element = &row == table.rows().data() ? "th" : "td";
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += '<' + element + (table.is_flush_right(i) ? " class=\"number\">" : ">") +
              escaped(row[i]) + "</" + element + '>';
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace roceway::cli
