// A JSON value under construction. It keeps the library, which is slow to compile, in one file.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace roceway::cli {

// Copies share their value.
class Json {
 public:
  struct Member;

  Json();  // null
  Json(bool value);
  Json(double value);
  Json(const std::string& text);
  Json(const char* text) : Json{std::string{text}} {}
  template <std::integral Integer>
  Json(Integer value)
      : Json{std::is_signed_v<Integer> ? of_signed(static_cast<std::int64_t>(value))
                                       : of_unsigned(static_cast<std::uint64_t>(value))} {}
  template <typename T>
  Json(const std::optional<T>& value) : Json{value ? Json{*value} : Json{}} {}
  Json(const std::vector<std::string>& texts);

  [[nodiscard]] static Json object(std::initializer_list<Member> members);
  [[nodiscard]] static Json array();
  [[nodiscard]] static Json unless_empty(const std::string& text);

  void set(const std::string& name, const Json& value);
  void push(const Json& value);
  // The value as indented JSON, with an end of line. Bytes that are not UTF-8 are replaced.
  [[nodiscard]] std::string text() const;

 private:
  struct Value;
  [[nodiscard]] static Json of_signed(std::int64_t value);
  [[nodiscard]] static Json of_unsigned(std::uint64_t value);

  std::shared_ptr<Value> value_;
};

struct Json::Member {
  const char* name;
  Json value;
};

}  // namespace roceway::cli
